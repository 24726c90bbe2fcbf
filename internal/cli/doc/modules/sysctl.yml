example: |
  - name: Swap less from the next boot on
    ansible.posix.sysctl:
      name: vm.swappiness
      value: "10"
      sysctl_file: /etc/sysctl.d/60-app.conf
      reload: false
