"""The latest reading of each open pipeline's runs. Use it from the server's event loop only."""

import asyncio
from dataclasses import dataclass, field

from elyra_shm.server.question import Question
from elyra_shm.server.reading import Reading

# The editor asks again for one that has been dropped.
_MOST_KEPT = 32

# A pipeline's path, and a runtime configuration's name.
_Key = tuple[str, str | None]


@dataclass
class Slot:
    reading: Reading | None = None
    #: Readings take turns, so that each builds on the last, and none replaces a newer one.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Readings:
    def __init__(self) -> None:
        #: The one that was read longest ago first.
        self._slots: dict[_Key, Slot] = {}

    def last_of(self, question: Question) -> Reading | None:
        slot = self._slots.get(self._key(question))
        return slot.reading if slot else None

    def slot_for(self, question: Question) -> Slot:
        key = self._key(question)
        slot = self._slots.pop(key, None) or Slot()
        self._slots[key] = slot
        if len(self._slots) > _MOST_KEPT:
            del self._slots[next(iter(self._slots))]
        return slot

    def rename(self, old_path: str, new_path: str) -> None:
        for path, runtime in list(self._slots):
            if path == old_path:
                self._slots[new_path, runtime] = self._slots.pop((path, runtime))

    def _key(self, question: Question) -> _Key:
        """After a submit the editor names the runtime, which may be the one that it left to us."""
        named = (question.path, question.runtime_config)
        unnamed = (question.path, None)
        slot = self._slots.get(unnamed)
        is_same = slot and slot.reading and slot.reading.reply.runtime == question.runtime_config
        return unnamed if is_same and named not in self._slots else named
