"""What a shell script or a command runs."""

import posixpath
import re
import shlex
from collections.abc import Iterator, MutableMapping, Sequence
from itertools import dropwhile, groupby, takewhile

from elyra_shm.hints.facts import (
    UNKNOWN_WORD,
    Binding,
    Call,
    Config,
    Constant,
    Fact,
    Folder,
    Run,
    constant_of,
    key_of,
)

CONFIG_SUFFIXES = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg")
CODE_SUFFIXES = (".py", ".ipynb", ".sh")

_MAX_DEPTH = 4
_MAX_LINE = 20_000
_SEPARATORS = "();|&"
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$?\{(\w+)\}|\$(\w+)")
_HERE_DOCUMENT = re.compile(r"<<-?\s*['\"]?(\w+)")
# Words before the program that matters, and the options and numbers that those take.
_PREFIX = re.compile(
    r"time|nohup|env|exec|export|sudo|nice|timeout|stdbuf|xvfb-run|srun|uv|poetry|run"
    r"|if|then|else|do|!|\{|-.*|\d+[smh]?|\w+=.*",
    re.DOTALL,
)
_PYTHON = re.compile(r"i?python[\d.]*|\{sys\.executable\}|\$\{?PYTHON\w*\}?")
_LAUNCHER = re.compile(
    r"torchrun|accelerate|deepspeed|horovodrun|mpirun|mpiexec|papermill|jupyter|source|\."
    r"|(?:torch|paddle)\.distributed\.\w+"
)


def script_facts(
    text: str, variables: MutableMapping[str, str], depth: int = 0
) -> Iterator[tuple[int, Fact]]:
    """Yield what each line runs, with its number. `variables` is read, and takes assignments."""
    lines = enumerate(text.split("\n"), 1)
    for number, line in lines:
        while line.endswith("\\") and len(line) < _MAX_LINE:
            line = f"{line[:-1]} {next(lines, (0, ''))[1]}"
        line = _VARIABLE.sub(lambda m: variables.get(m[1] or m[2], m[0])[:500], line[:_MAX_LINE])
        if here := _HERE_DOCUMENT.search(line):
            body = _until(here[1], lines)
            line = line[: here.start()]
            if any(_PYTHON.fullmatch(word) for word in line.split()):
                yield number, Run("python", body)
        for words in _commands(line):
            for word in words[words[0] == "export" :]:
                if not (match := _ASSIGNMENT.fullmatch(word)):
                    break
                variables[match[1]] = match[2]
                yield number, Binding(key_of(match[1]), constant_of(match[2]), "stated")
            yield from ((number, fact) for fact in command_facts(words, depth))


def _until(end: str, lines: Iterator[tuple[int, str]]) -> str:
    return "\n".join(takewhile(lambda line: line.strip() != end, (line for _, line in lines)))


def _commands(line: str) -> list[list[str]]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:  # a quote that closes on a later line
        words = line.split()
    groups = groupby(words, lambda word: not word.strip(_SEPARATORS))
    return [list(group) for is_separator, group in groups if not is_separator]


def command_facts(words: Sequence[str], depth: int = 0) -> Iterator[Fact]:
    """Yield the call that a command is, its options, and the code and settings that it names."""
    words = list(dropwhile(_PREFIX.fullmatch, words))
    if not words or depth > _MAX_DEPTH:
        return
    program, *rest = words
    name = posixpath.basename(program)
    own_options = list(takewhile(lambda word: word.startswith("-"), rest))
    after = rest[len(own_options) :]
    if name == "cd":
        yield from map(Folder, after[:1])
    elif name in ("sh", "bash", "zsh") and after:
        if any(re.fullmatch(r"-\w*c\w*", option) for option in own_options):
            yield from (fact for _, fact in script_facts(after[0], {}, depth + 1))
            if "$@" in after[0]:  # as KFP wraps a component's command
                yield from command_facts(after[1:], depth + 1)
        else:
            yield Run("file", after[0])
    elif _PYTHON.fullmatch(name) and after:
        if "-c" in own_options:
            yield Run("python", after[0])
        elif "-m" in own_options:
            yield Run("module", after[0])
            yield from _program(after[0], after[1:])
        else:
            script = next((word for word in after if word.endswith(CODE_SUFFIXES)), after[0])
            yield Run("file", script)
            yield from _program("python", rest[rest.index(script) :])
    elif name.endswith(CODE_SUFFIXES):
        yield Run("file", program)
        yield from _program("python", words)
    elif name == UNKNOWN_WORD:
        yield Run("file", next((word for word in rest if word.endswith(".py")), UNKNOWN_WORD))
    else:
        yield from _program(name, rest)


def _program(name: str, words: list[str]) -> Iterator[Fact]:
    options = dict(_options(words))
    plain = [word for word in words if not word.startswith("-") and "=" not in word]
    yield Call(" ".join(["$", name, *plain[:3]])[:200], keywords=tuple(options.items()))
    if _LAUNCHER.fullmatch(name):
        yield from [Run("file", word) for word in plain if word.endswith(CODE_SUFFIXES)][:1]
        if isinstance(module := options.get("m") or options.get("module"), str):
            yield Run("module", module)
    yield from (Binding(key, value, "flag") for key, value in options.items())
    for word in words[1:] if name == "python" else words:
        is_config = word.endswith(".py") and "config" in word  # as OpenMMLab's are
        if is_config or word.endswith(CONFIG_SUFFIXES):
            yield Config(word.rpartition("=")[2])


def _options(words: list[str]) -> Iterator[tuple[str, Constant]]:
    """Read `--workers 4`, `--workers=4` and `workers=4`."""
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        name, equals, value = word.partition("=")
        if equals:
            yield key_of(name), constant_of(value)
        elif word.startswith("-") or word.endswith("NUM_WORKERS"):  # the latter as yacs takes it
            yield key_of(word), 1 if following.startswith("--") else constant_of(following)
