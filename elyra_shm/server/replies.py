"""What the editor is sent. It is finished: labextension/src/replies.ts has it only to draw it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from elyra_shm.findings import Severity
from elyra_shm.step import NewValues

Tone = Severity | Literal["plain", "quiet", "advice"]


@dataclass(frozen=True)
class Line:
    """A paragraph or a tag. In the overview, what is between backticks is set as code."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class NamedLine:
    """A paragraph that starts with names in bold. The text follows them with no space."""

    name: str
    text: str


@dataclass(frozen=True)
class Action:
    """A button, and what it stores in each node, by id."""

    label: str
    changes: Mapping[str, NewValues]
    look: Literal["plain", "primary", "quiet"] = "plain"


@dataclass(frozen=True)
class Field:
    """What shows under a shared memory input."""

    note: Sequence[Line]
    findings: Sequence[Line]
    #: Why an export would be refused.
    error: str | None
    #: The stored size as text, if the input would show it wrongly as it is stored.
    new_text: str | None


@dataclass(frozen=True)
class Level:
    kind: Literal["room", "need"]
    label: str
    height: float


@dataclass(frozen=True)
class Chart:
    """Shared memory in use at equal steps of time. Heights are from 0 to 1."""

    heights: Sequence[float]
    levels: Sequence[Level]
    is_shortage: bool


@dataclass(frozen=True)
class Bar:
    """A size against the RAM request and limit, each from 0 to 1."""

    caption: str
    size: float
    request: float | None
    limit: float | None
    is_over: bool


@dataclass(frozen=True)
class Card:
    """What an unfolded row shows of its runs, or of its measurement."""

    heading: str
    lines: Sequence[Line]
    chart: Chart | None = None
    #: Lines that the step or its pod printed.
    quoted: str = ""
    #: The run's page in Kubeflow.
    link: str = ""
    earlier: Sequence[str] = ()
    actions: Sequence[Action] = ()


@dataclass(frozen=True)
class Measurement:
    id: str
    is_running: bool
    can_stop: bool
    card: Card


@dataclass(frozen=True)
class LastRun:
    """The "Last run" cell, and its card."""

    card: Card
    #: A value of State.
    state: str
    label: str
    is_failure: bool
    #: How the node has changed since, and why it failed or waits.
    detail: str
    tip: str
    curve: Chart | None


@dataclass(frozen=True)
class SizeCell:
    #: "1 GiB", and "1 GiB (1.07 GB)".
    brief: str
    full: str
    #: Where an inherited size comes from.
    source: str
    is_mounted: bool
    bar: Bar | None


@dataclass(frozen=True)
class RamCell:
    text: str
    idle: str


@dataclass(frozen=True)
class Row:
    """A node."""

    id: str
    name: str
    #: Its file and its supernode, which tell namesakes apart.
    place: str
    has_namesake: bool
    #: Its file, from the server's root. It is empty for a custom component.
    path: str
    field: Field
    size: SizeCell
    ram: RamCell | None
    #: Its findings in a few words, the gravest first.
    tags: Sequence[Line]
    details: Sequence[Line]
    cure: Action | None
    is_urgent: bool
    last_run: LastRun | None
    measurement: Measurement | None


@dataclass(frozen=True)
class Offer:
    """The steps that will probably fail as they are, and one button for all their cures."""

    lines: Sequence[NamedLine]
    cure: Action


@dataclass(frozen=True)
class Resume:
    """The Run dialog's box that leaves out the steps which passed."""

    run: str
    #: The runtime configuration that has that run.
    runtime: str
    label: str
    names: str


@dataclass(frozen=True)
class Alert:
    """The notification of one of the file's own runs."""

    run: str
    #: A key for each thing that went wrong. The browser remembers those that it has told.
    failures: Sequence[str]
    message: str
    cure: Action | None
    #: Whether each of those steps has been changed or deleted since.
    is_outdated: bool


@dataclass(frozen=True)
class OtherMeasurement:
    """One that is running for no node of this pipeline."""

    id: str
    path: str


@dataclass(frozen=True)
class Report:
    """The reply to POST check."""

    #: The field of the pipeline's default.
    default: Field
    #: The most urgent first.
    rows: Sequence[Row]
    toolbar: Line
    #: The overview's header.
    summary: str
    tags: Sequence[Line]
    #: For the dialog that ends an export or a submit.
    warnings: Sequence[NamedLine]
    offer: Offer | None
    resume: Resume | None
    alerts: Sequence[Alert]
    other_measurements: Sequence[OtherMeasurement]
    #: False until POST runs has been asked for this file and runtime configuration.
    has_read_runs: bool


@dataclass(frozen=True)
class Runtime:
    name: str
    display_name: str


@dataclass(frozen=True)
class OwnRun:
    id: str
    is_under_way: bool


@dataclass(frozen=True)
class Runs:
    """The reply to POST runs. What the runs show comes with each later check."""

    #: The runtime configuration that was read, and all that fit the pipeline.
    runtime: str | None
    runtimes: Sequence[Runtime]
    #: On whose runs these are, and on what could not be read.
    notes: Sequence[Line]
    own: Sequence[OwnRun]
