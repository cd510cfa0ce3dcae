"""A program: `no_namespaces.py MEBIBYTES COMMAND...` runs the command as a workbench's pod would.

That is with a /dev/shm of this size, and with unshare denied by seccomp.
"""

import ctypes
import os
import platform
import struct
import sys

from elyra_shm.measure import linux
from elyra_shm.units import MIB

UNSHARE = {"x86_64": 272, "aarch64": 97}
PR_SET_NO_NEW_PRIVS = 38
PR_SET_SECCOMP = 22
SECCOMP_MODE_FILTER = 2
# The filter's instructions, and its answers.
LOAD_CALL_NUMBER = 0x20
SKIP_UNLESS_EQUAL = 0x15
ANSWER = 0x06
EPERM = 0x50001
ALLOW = 0x7FFF0000


def deny_unshare():
    rules = [
        (LOAD_CALL_NUMBER, 0, 0, 0),
        (SKIP_UNLESS_EQUAL, 0, 1, UNSHARE[platform.machine()]),
        (ANSWER, 0, 0, EPERM),
        (ANSWER, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    program = struct.pack("HP", len(rules), ctypes.addressof(code))
    linux.call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    linux.call("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0)


if __name__ == "__main__":
    _, mebibytes, *command = sys.argv
    linux.mount_private_shm(int(mebibytes) * MIB)
    deny_unshare()
    os.execvp(command[0], command)
