example: |
  - name: Check out a branch
    ansible.builtin.git:
      repo: "{{ git_url }}"
      dest: "{{ dir }}/src"
      version: main
returns:
  before:
    description: The commit that was checked out before, or null for a new clone.
    type: str
    returned: always
  after:
    description: The commit that is checked out now.
    type: str
    returned: always
  remote_url_changed:
    description: Whether its remote had another URL.
    type: bool
    returned: if a clone was updated
  submodules_changed:
    description: True.
    type: bool
    returned: if a submodule moved
  git_dir_before:
    description: Where it was.
    type: str
    returned: if separate_git_dir moved the repository
  git_dir_now:
    description: Where it is.
    type: str
    returned: if separate_git_dir moved the repository
  msg:
    description: That there were some.
    type: str
    returned: if force discarded local changes
