"""What Ansible's ssh plugin needs around it to give ssh a password."""

from __future__ import annotations

import functools
import os
import subprocess
import sys
import tempfile
from multiprocessing import resource_tracker

from ansible import constants


@functools.lru_cache(maxsize=None)
def prepare() -> None:
    # The plugin has ssh ask the command "ansible" beside its own program. The one on PATH may be muster.
    folder = tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP)
    with open(os.path.join(folder, "ansible"), "w", opener=lambda path, flags: os.open(path, flags, 0o700)) as program:
        program.write(f"#!{sys.executable}\nimport ansible.cli\n")
    sys.argv = [os.path.join(folder, "ansible-playbook"), *sys.argv[1:]]

    # The password waits in shared memory, which Python's tracker removes if this process is killed. So that must not be killed with it.
    theirs, ours = os.pipe()
    track = f"from multiprocessing.resource_tracker import main; main({theirs})"
    subprocess.Popen(
        [sys.executable, "-I", "-W", "ignore", "-c", track], pass_fds=[theirs], start_new_session=True, stdout=subprocess.DEVNULL
    )
    os.close(theirs)
    vars(resource_tracker._resource_tracker)["_fd"] = ours
