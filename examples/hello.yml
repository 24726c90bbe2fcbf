# Builds a small site in a temporary folder of this machine. Run it twice: the second run changes nothing.
- name: Build a small site
  hosts: localhost
  vars:
    site: "{{ lookup('env', 'TMPDIR') | default('/tmp', true) }}/muster-example-{{ ansible_facts.user_id }}"
    pages:
      - {name: index, title: Welcome}
      - {name: about, title: About this machine}
  tasks:
    - name: Have the folder
      ansible.builtin.file:
        path: "{{ site }}"
        state: directory
        mode: "0700"

    - name: Write the pages
      ansible.builtin.template:
        src: page.html.j2
        dest: "{{ site }}/{{ item.name }}.html"
        mode: "0644"
      loop: "{{ pages }}"
      loop_control:
        label: "{{ item.name }}"
      notify: Say where the site is

    - name: Keep the robots out
      ansible.builtin.lineinfile:
        path: "{{ site }}/robots.txt"
        line: "Disallow: /"
        create: true
        mode: "0644"
  handlers:
    - name: Say where the site is
      ansible.builtin.debug:
        msg: "Open {{ site }}/index.html"
