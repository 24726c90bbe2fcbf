web_dir: "{{ etc }}/web"
web_workers: "{{ ansible_facts.processor_vcpus * 2 }}"
web_sites: []
web_served: "{{ web_sites | rejectattr('state', 'defined') | list }}"
