- name: Deploy
  hosts: all
  gather_facts: false
  tasks:
    - name: Check that there is room
      assert:
        that: free_gb >= 10
    - name: Say what was deployed
      run_once: true
      set_stats:
        data:
          deployed:
            release: "{{ release }}"
