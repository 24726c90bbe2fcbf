example: |
  - name: Look at a file
    ansible.builtin.stat:
      path: "{{ dir }}/app.conf"
    register: settings

  - ansible.builtin.assert:
      that: settings.stat.exists and not settings.stat.woth
returns:
  stat:
    description: What is known of the path.
    type: dict
    returned: always
    contains:
      exists:
        description: Whether there is anything at the path.
        type: bool
        returned: always
      path:
        description: The path.
        type: str
        returned: if it exists
      mode:
        description: Its permissions, in octal, such as 0644.
        type: str
        returned: if it exists
      isreg:
        description: Whether it is a plain file.
        type: bool
        returned: if it exists
      isdir:
        description: Whether it is a folder.
        type: bool
        returned: if it exists
      islnk:
        description: Whether it is a symbolic link.
        type: bool
        returned: if it exists
      isblk:
        description: Whether it is a block device.
        type: bool
        returned: if it exists
      ischr:
        description: Whether it is a character device.
        type: bool
        returned: if it exists
      isfifo:
        description: Whether it is a named pipe.
        type: bool
        returned: if it exists
      issock:
        description: Whether it is a socket.
        type: bool
        returned: if it exists
      isuid:
        description: Whether it has the setuid bit.
        type: bool
        returned: if it exists
      isgid:
        description: Whether it has the setgid bit.
        type: bool
        returned: if it exists
      rusr:
        description: Whether its owner may read.
        type: bool
        returned: if it exists
      wusr:
        description: Whether its owner may write.
        type: bool
        returned: if it exists
      xusr:
        description: Whether its owner may execute.
        type: bool
        returned: if it exists
      rgrp:
        description: Whether its group may read.
        type: bool
        returned: if it exists
      wgrp:
        description: Whether its group may write.
        type: bool
        returned: if it exists
      xgrp:
        description: Whether its group may execute.
        type: bool
        returned: if it exists
      roth:
        description: Whether others may read.
        type: bool
        returned: if it exists
      woth:
        description: Whether others may write.
        type: bool
        returned: if it exists
      xoth:
        description: Whether others may execute.
        type: bool
        returned: if it exists
      readable:
        description: Whether the task's user may read.
        type: bool
        returned: if it exists
      writeable:
        description: Whether the task's user may write.
        type: bool
        returned: if it exists
      executable:
        description: Whether the task's user may execute.
        type: bool
        returned: if it exists
      uid:
        description: Its owner's number.
        type: int
        returned: if it exists
      gid:
        description: Its group's number.
        type: int
        returned: if it exists
      pw_name:
        description: That name.
        type: str
        returned: if the owner has a name
      gr_name:
        description: That name.
        type: str
        returned: if the group has a name
      size:
        description: Its size in bytes.
        type: int
        returned: if it exists
      blocks:
        description: The blocks of 512 bytes that it takes up.
        type: int
        returned: if it exists
      disk_usage_bytes:
        description: The same in bytes.
        type: int
        returned: if it exists
      block_size:
        description: The size in which its file system prefers to read.
        type: int
        returned: if it exists
      inode:
        description: Its inode's number.
        type: int
        returned: if it exists
      dev:
        description: The device that holds it.
        type: int
        returned: if it exists
      device_type:
        description: The device that it stands for, or 0.
        type: int
        returned: if it exists
      nlink:
        description: How many names it has.
        type: int
        returned: if it exists
      atime:
        description: When it was last read, in seconds since 1970.
        type: float
        returned: if it exists
      mtime:
        description: When its content last changed.
        type: float
        returned: if it exists
      ctime:
        description: When its inode last changed.
        type: float
        returned: if it exists
      lnk_target:
        description: The link's text.
        type: str
        returned: for a link
      lnk_source:
        description: The absolute path that it ends at.
        type: str
        returned: for a link
      checksum:
        description: The digest of its content.
        type: str
        returned: with get_checksum, for a plain file that can be read
      mimetype:
        description: Its type according to the program file, or unknown.
        type: str
        returned: with get_mime
      charset:
        description: Its encoding, likewise.
        type: str
        returned: with get_mime
      attributes:
        description: The names of its chattr flags.
        type: list
        returned: with get_attributes
      attr_flags:
        description: Their letters.
        type: str
        returned: with get_attributes
      version:
        description: Its inode's generation, or null.
        type: str
        returned: with get_attributes
      selinux_context:
        description: The user, role, type and level of its label.
        type: list
        returned: with get_selinux_context
