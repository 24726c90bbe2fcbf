# Modules that run through the bridge, against one PostgreSQL server for all hosts.
- name: Prepare a database and its certificates
  hosts: all
  gather_facts: false
  vars:
    apps: [shop, admin, reports]
    login: &login {login_host: 127.0.0.1, login_port: "{{ postgres_port }}", login_user: "{{ postgres_user }}", login_password: "{{ postgres_password }}"}
  tasks:
    - name: Have the accounts
      community.postgresql.postgresql_user: {<<: *login, login_db: postgres, name: "{{ inventory_hostname }}_{{ item }}", role_attr_flags: LOGIN}
      loop: "{{ apps }}"
    - name: Have the databases
      community.postgresql.postgresql_db: {<<: *login, name: "{{ inventory_hostname }}_{{ item }}", owner: "{{ inventory_hostname }}_{{ item }}"}
      loop: "{{ apps }}"
    - name: Let each read the others' own
      community.postgresql.postgresql_privs:
        {<<: *login, login_db: "{{ inventory_hostname }}_{{ item }}", type: database, privs: CONNECT, roles: "{{ inventory_hostname }}_reports"}
      loop: "{{ apps }}"
    - name: Have the folder
      ansible.builtin.file: {path: "{{ root }}/tls", state: directory, mode: "0700"}
    - name: Have the keys
      community.crypto.openssl_privatekey: {path: "{{ root }}/tls/{{ item }}.key", type: ECC, curve: secp256r1}
      loop: "{{ apps }}"
    - name: Have the requests
      community.crypto.openssl_csr: {path: "{{ root }}/tls/{{ item }}.csr", privatekey_path: "{{ root }}/tls/{{ item }}.key", common_name: "{{ item }}.example.org"}
      loop: "{{ apps }}"
    - name: Have the certificates
      community.crypto.x509_certificate:
        {path: "{{ root }}/tls/{{ item }}.crt", csr_path: "{{ root }}/tls/{{ item }}.csr", privatekey_path: "{{ root }}/tls/{{ item }}.key", provider: selfsigned}
      loop: "{{ apps }}"
