example: |
  - name: Start a job, and do not wait
    ansible.builtin.command: sleep 0.1
    async: 60
    poll: 0
    register: job

  - name: Wait for it
    ansible.builtin.async_status:
      jid: "{{ job.ansible_job_id }}"
    register: status
    until: status is finished
    retries: 60
    delay: 1
returns:
  ansible_job_id:
    description: The job.
    type: str
    returned: always
  started:
    description: Whether the job is known to have started.
    type: bool
    returned: always
  finished:
    description: Whether it has ended.
    type: bool
    returned: always
  stdout:
    description: The job's standard output, once it has ended.
    type: str
    returned: always
  stdout_lines:
    description: stdout, split into lines.
    type: list
    returned: always
  stderr:
    description: The job's standard error, once it has ended.
    type: str
    returned: always
  stderr_lines:
    description: stderr, split into lines.
    type: list
    returned: always
  results_file:
    description: The job's record on the host.
    type: str
    returned: with mode status
  erased:
    description: The record that was removed.
    type: str
    returned: with mode cleanup
  <the job's values>:
    description: All that its module returned.
    type: raw
    returned: once the job has ended
