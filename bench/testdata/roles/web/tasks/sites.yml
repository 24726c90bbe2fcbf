- name: Describe the sites
  ansible.builtin.template: {src: site.j2, dest: "{{ web_dir }}/available/{{ item.name }}", mode: "0644"}
  loop: "{{ web_served }}"
  notify: Restart
- name: Enable the sites
  ansible.builtin.file: {src: "../available/{{ item.name }}", dest: "{{ web_dir }}/enabled/{{ item.name }}", state: link}
  loop: "{{ web_served }}"
  notify: Restart
- name: Remove the sites that are gone
  ansible.builtin.file: {path: "{{ web_dir }}/enabled/{{ item.name }}", state: absent}
  loop: "{{ web_sites }}"
  when: item.state | default('present') == 'absent'
