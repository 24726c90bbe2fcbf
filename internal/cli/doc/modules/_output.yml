returns:
  stdout:
    description: What the command wrote to its standard output.
    type: str
  stdout_lines:
    description: stdout, split into lines.
    type: list
  stderr:
    description: What the command wrote to its standard error.
    type: str
  stderr_lines:
    description: stderr, split into lines.
    type: list
