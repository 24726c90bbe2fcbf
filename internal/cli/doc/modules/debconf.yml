example: |
  - name: Answer a question before its package asks
    ansible.builtin.debconf:
      name: postfix
      question: postfix/mailname
      vtype: string
      value: mail.example.org
returns:
  current:
    description: The answer that was set, by its question. If nothing changed, all of the package's answers.
    type: dict
    returned: always
  previous:
    description: The answer that it replaced, or all the earlier ones if the question is new.
    type: dict
    returned: if changed
  msg:
    description: Empty.
    type: str
    returned: always
