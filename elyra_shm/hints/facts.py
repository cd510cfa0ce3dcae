"""What one file does, as far as shared memory goes. Facts hold no syntax tree, to stay small."""

from dataclasses import dataclass, field
from types import EllipsisType
from typing import Literal, NamedTuple

#: A value as the code states it. `...` is one that only a run would tell.
Constant = int | str | None | EllipsisType
#: Stands for such a value in the text of a command.
UNKNOWN_WORD = "$_"


@dataclass(eq=False, slots=True)
class Scope:
    """All that is assigned to each variable of a function or a module."""

    parent: "Scope | None" = None
    variables: dict[str, list["Value"]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Variable:
    scope: Scope
    name: str


@dataclass(frozen=True, slots=True)
class Setting:
    """An attribute, key or option, known by its name alone: `args.workers`, `cfg["workers"]`."""

    key: str
    fallback: "Value" = ...


@dataclass(frozen=True, slots=True)
class Option:
    """A script's option, which a command may give by any of its names: -j or --workers."""

    keys: tuple[str, ...]
    default: "Value"


@dataclass(frozen=True, slots=True)
class Parameter:
    function: str
    name: str
    position: int | None
    default: "Value"


@dataclass(frozen=True, slots=True)
class Choice:
    values: tuple["Value", ...]


@dataclass(frozen=True, slots=True)
class Least:
    """A minimum or a product, which is zero if any of its values is."""

    values: tuple["Value", ...]


Value = Constant | Variable | Setting | Option | Parameter | Choice | Least


@dataclass(frozen=True, slots=True)
class Import:
    module: str


@dataclass(frozen=True, slots=True)
class Mention:
    """A dotted name that the code reads."""

    name: str


@dataclass(frozen=True, slots=True)
class Call:
    """A call. A shell command is one too: "$ yolo train", with its options as keywords."""

    name: str
    arguments: tuple[Value, ...] = ()
    keywords: tuple[tuple[str, Value], ...] = ()
    #: It has `**options`.
    unpacks: bool = False
    conditional: bool = False


#: Each overrides the later ones, but only a flag overrides what is possible. What the step's own
#: file states is "own".
Strength = Literal["flag", "own", "stated", "default", "possible"]


@dataclass(frozen=True, slots=True)
class Binding:
    """A value that a setting is given."""

    key: str
    value: Value
    strength: Strength


@dataclass(frozen=True, slots=True)
class Run:
    """A file, a module or a piece of code that is run. An "import" is one by a computed name."""

    kind: Literal["file", "module", "import", "python"]
    target: str


@dataclass(frozen=True, slots=True)
class Folder:
    """A folder that the code changes to, or adds to Python's path."""

    path: str


@dataclass(frozen=True, slots=True)
class Config:
    """A file of settings that the code names, or a folder of them."""

    path: str


Fact = Import | Mention | Call | Binding | Run | Folder | Config


class Place(NamedTuple):
    line: int
    #: In a notebook, counted from 1 over all cells.
    cell: int | None = None


#: Code that runs together: each of its facts, and where it first stands.
Block = dict[Fact, Place]


@dataclass(eq=False, slots=True)
class Definition:
    """A function, a class or a module's variable. It runs only if something mentions it."""

    block: Block = field(default_factory=dict)
    methods: tuple[tuple[str, Block], ...] = ()
    has_bases: bool = False
    is_variable: bool = False


@dataclass(eq=False)
class Source:
    #: What runs on import, and what runs only under `if __name__ == "__main__"`.
    top: Block = field(default_factory=dict)
    main: Block = field(default_factory=dict)
    definitions: dict[str, list[Definition]] = field(default_factory=dict)
    #: The full name of each imported one. That of a relative import starts with dots.
    aliases: dict[str, str] = field(default_factory=dict)
    star_imports: list[str] = field(default_factory=list)
    #: The text of each file that a notebook writes, and the cell that does.
    written: dict[str, tuple[str, int]] = field(default_factory=dict)
    #: The first part that could not be read, and why, as a predicate: "is not valid Python".
    gap: tuple[Place, str] | None = None

    def imported_name(self, name: str) -> str:
        """Return "torch.distributed.run" for "dist.run"."""
        head, dot, rest = name.partition(".")
        return self.aliases.get(head, head) + dot + rest


def key_of(name: str) -> str:
    """Return one spelling for `--num-workers`, `NUM_WORKERS` and `data.num_workers`."""
    return name.rpartition(".")[2].lstrip("-+").replace("-", "_").lower()


def constant_of(text: str) -> Constant:
    """Read a value of a command line or a config file."""
    if text.removeprefix("-").isdecimal() and len(text) < 10:
        return int(text)
    if "$" in text or "{" in text:
        return ...
    words: dict[str, Constant] = {"true": 1, "false": 0, "null": None, "none": None, "": None}
    return words.get(text.lower(), text[:200])
