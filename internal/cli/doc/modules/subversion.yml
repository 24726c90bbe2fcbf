example: |
  - name: Check out the newest revision
    ansible.builtin.subversion:
      repo: "{{ svn_url }}"
      dest: "{{ dir }}/checkout"
returns:
  before:
    description: The revision and the URL that the working copy had, or null for a new one.
    type: list
    returned: after a checkout or an update
  after:
    description: The same as they are now. Without checkout, update and export, the repository's revision as text.
    type: raw
    returned: unless it only exports, or leaves a working copy alone
