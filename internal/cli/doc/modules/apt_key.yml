example: |
  - name: Trust the vendor's key
    ansible.builtin.apt_key:
      file: "{{ dir }}/vendor.asc"
returns:
  id:
    description: The id that the task gave, or else that of the key.
    type: str
    returned: always
  key_id:
    description: The id in capitals, without 0x.
    type: str
    returned: always
  short_id:
    description: Its last 8 digits.
    type: str
    returned: always
  fp:
    description: Its last 16 digits.
    type: str
    returned: always
  before:
    description: The ids of the keys that were trusted before.
    type: list
    returned: always
  after:
    description: The ids of those that are trusted now.
    type: list
    returned: if changed
