"""What programs print when /dev/shm is full."""

import re
from typing import Literal

Symptom = Literal["certain", "possible"]

# PyTorch also says "unable to allocate shared memory" when it runs out of file descriptors.
_PATTERNS: dict[bytes, Symptom] = {
    rb"(shared memory|</torch_|/dev/shm)[^\n]{0,200}No space left on device": "certain",
    rb"No space left on device[^\n]{0,20}/dev/shm": "certain",
    rb"No space left on device|Bus error|SIGBUS|(insufficient|out of) shared memory": "possible",
}


def symptoms_in(output: bytes) -> set[Symptom]:
    return {symptom for pattern, symptom in _PATTERNS.items() if re.search(pattern, output)}
