"""What keeps the server answering others while a thread works through a large request."""

import gc
import sys

LARGE_REQUEST_BYTES = 2**19

# After each system call the event loop waits for a busy thread's turn to end, 5 ms by default.
# jupyter-resource-usage, which comes with Elyra, makes hundreds of them there every second.
_TURN_SECONDS = 0.0001


class LargeRequests:
    """Changes two of Python's settings while any is open. Use it from the event loop only."""

    def __init__(self) -> None:
        self._open = 0

    def begin(self) -> None:
        if not self._open:
            self._collected, self._turn = gc.isenabled(), sys.getswitchinterval()
            # Its objects set off full collections, each of which stops the server and frees none.
            gc.disable()
            sys.setswitchinterval(_TURN_SECONDS)
        self._open += 1

    def end(self) -> None:
        self._open -= 1
        if not self._open:
            sys.setswitchinterval(self._turn)
            if self._collected:
                gc.enable()
