example: |
  - name: Trust the vendor's key
    ansible.builtin.rpm_key:
      key: "{{ dir }}/vendor.asc"
