returns:
  uid:
    description: Its owner's number.
    type: int
  gid:
    description: Its group's number.
    type: int
  owner:
    description: Its owner's name, or the number if there is none.
    type: str
  group:
    description: Its group's name, or the number if there is none.
    type: str
  mode:
    description: Its permissions, in octal, such as 0644.
    type: str
  state:
    description: "What it is: file, directory, link, or hard for a file that has several names."
    type: str
  size:
    description: Its size in bytes.
    type: int
  secontext:
    description: That label.
    type: str
    returned: if the file has an SELinux label
