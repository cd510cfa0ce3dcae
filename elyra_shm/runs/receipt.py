"""What is written down at a submit, so that nobody need guess whose run it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from elyra_shm.runs.attempt import Given

#: The part of a digest that stands for the nodes before it.
STEPS_BEFORE = "the steps before it"


@dataclass(frozen=True)
class Digest:
    """Hashes of all that decides what a step does."""

    #: Of the node and all the nodes before it. None if it could not be made.
    job: str | None
    #: Of the values of the pipeline parameters that it, or a node before it, takes.
    parameters: str = ""
    #: Of each part of `job`, by a name such as "utils.py" or "its image", to say what changed.
    parts: Mapping[str, str] = field(default_factory=dict)
    #: Why `job` is None, as a clause: "its folder has over 20,000 files".
    problem: str | None = None


@dataclass(frozen=True)
class NodeReceipt:
    """One node, as it was submitted."""

    #: Its key in the compiled spec. Empty if it was kept, and so left out.
    task: str
    digest: Digest
    given: Given
    is_watched: bool = False
    #: The run that made the outputs that were kept for it, and when that was submitted.
    kept_from: str | None = None
    kept_since: str = ""
    #: The names, folders and wildcards that it may write in the run's folder.
    writes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Receipt:
    """One submit of one file."""

    mark: str
    run: str
    #: In UTC, written as 2026-03-01T10:00:00Z.
    submitted: str
    #: The run's folder in the bucket.
    folder: str
    #: By node id.
    nodes: Mapping[str, NodeReceipt]
