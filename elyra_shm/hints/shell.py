"""Shell commands, read as calls whose arguments are their options."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby, pairwise

from elyra_shm.hints.rules import Call

_SCRIPTS = (".py", ".ipynb", ".sh")
SHM_PATH = re.compile(r"([\w-]+=)?/dev/shm(/|$)")

_SEPARATORS = "();|&"
# Words before the program that matters, and the options and numbers that those take.
_PREFIX = re.compile(r"time(out)?|nohup|env|exec|sudo|srun|uv|run|then|else|do|-.*|\d+\w?|\w+=.*")
_PYTHON = re.compile(r"i?python[\d.]*|\?|\{sys\.executable\}|\$\{?PYTHON\w*\}?")
_RUNNER = re.compile(r"python|(ba)?sh|\w+run|accelerate|deepspeed|papermill|\w+\.distributed\.\w+")
_SCRIPT_FLAG = re.compile(r"-\w*c")
_LINE_END = re.compile(r"(?<!\\)\n")
_ONLY_LOOKS = ("df", "du", "ls", "echo", "grep", "stat", "findmnt")


def script_calls(script: str) -> Iterator[tuple[int, Call]]:
    """Yield the calls of a shell script, each with the number of its line."""
    number = 1
    for line in _LINE_END.split(script):
        lexer = shlex.shlex(line.replace("\\\n", " "), posix=True, punctuation_chars=_SEPARATORS)
        lexer.whitespace_split = True
        try:
            words = list(lexer)
        except ValueError:  # a quote that closes on a later line
            words = line.split()
        for is_command, command in groupby(words, lambda word: bool(word.strip(_SEPARATORS))):
            if is_command:
                yield from ((number, call) for call in command_calls(list(command)))
        number += line.count("\n") + 1


def command_calls(command: Sequence[str]) -> Iterator[Call]:
    """Yield the calls of one command. One that runs a script is named "$ python SCRIPT"."""
    program, *words = list(dropwhile(_PREFIX.fullmatch, command)) or [""]
    name = posixpath.basename(program)
    if name not in _ONLY_LOOKS and any(map(SHM_PATH.match, command)):
        yield Call("/dev/shm")
    has_inline_script = len(words) > 1 and bool(_SCRIPT_FLAG.fullmatch(words[0]))
    if name in ("sh", "bash") and has_inline_script:
        yield from (call for _, call in script_calls(words[1]))
        yield from command_calls(words[2:])  # KFP wraps a command in a script that ends with "$@"
    elif name.endswith(_SCRIPTS):
        yield _call("python", [program, *words])
    elif _PYTHON.fullmatch(name):
        yield _python_call(words)
    else:
        yield _call(name, words)


def _python_call(words: list[str]) -> Call:
    """Return the call of Python with these arguments. A module counts as a program."""
    match list(dropwhile(lambda word: word == "-u", words)):
        case ["-m", module, *arguments]:
            return _call(module, arguments)
        case arguments:
            return _call("python", arguments)


def _call(program: str, words: list[str]) -> Call:
    """Return a call that is named for the program and its first two plain words."""
    plain = [word for word in words if not word.startswith("-") and "=" not in word]
    script = ""
    if _RUNNER.fullmatch(program):
        script = next((word for word in plain if word.endswith(_SCRIPTS)), "")
    return Call(" ".join(["$", program, *plain[:2]]), dict(_options(words)), script)


def _options(words: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Read `--workers 4`, `--workers=4` and `workers=4`."""
    for word, following in pairwise([*words, ""]):
        name, equals, value = word.partition("=")
        if equals or word.startswith("-"):
            yield name.lstrip("-").replace("-", "_"), [value if equals else following]
