"""Which steps get the watcher, which reports what a step used on the cluster."""

from enum import Enum, auto

from elyra_shm.findings import is_offered_auto
from elyra_shm.settings import SharedMemory
from elyra_shm.step import Step, resolve


class Unwatched(Enum):
    """Why a step has no watcher."""

    CUSTOM_COMPONENT = auto()
    #: The site's setting `watch` is off.
    SITE_OFF = auto()
    #: It gets no mount, and the setting takes it in for no other reason.
    NO_SIZE = auto()
    #: It is wanted, and its run had none: the pipeline was too large, Elyra's command was unknown,
    #: or the step has had its size or its hint only since then.
    LEFT_OUT = auto()


def is_wanted(step: Step, settings: SharedMemory, *, watch_all: bool = False) -> bool:
    """Return whether a step is to be watched. It has a hint only if it can scan its code.

    `watch_all` asks for every script and notebook, which only the setting `off` refuses.
    """
    if not step.filename or settings.watch == "off":
        return False
    if watch_all or settings.watch == "all":
        return True
    if resolve(step, settings).mount:
        return True
    return settings.watch == "likely" and is_offered_auto(step, settings)


def why_no_report(
    step: Step, settings: SharedMemory, *, was_watched: bool | None = None
) -> Unwatched | None:
    """Return why a step has no watcher, or None if it has one.

    `was_watched` is from the receipt of a run. With none, the answer is for a submit made now.
    """
    if was_watched:
        return None
    if not step.filename:
        return Unwatched.CUSTOM_COMPONENT
    if settings.watch == "off":
        return Unwatched.SITE_OFF
    if not is_wanted(step, settings):
        return Unwatched.NO_SIZE
    if was_watched is None:
        return None
    return Unwatched.LEFT_OUT
