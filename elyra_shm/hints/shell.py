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
_ONLY_LOOKS = ("df", "du", "ls", "echo", "grep", "stat", "findmnt")


def script_calls(script: str) -> Iterator[tuple[int, Call]]:
    """Yield the calls of a shell script, each with the number of its line."""
    number = 1
    for line in re.split(r"(?<!\\)\n", script):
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
    if name in ("sh", "bash") and words[1:] and re.fullmatch(r"-\w*c", words[0]):
        yield from (call for _, call in script_calls(words[1]))
        yield from command_calls(words[2:])  # KFP wraps a command in a script that ends with "$@"
        return
    if name.endswith(_SCRIPTS):
        name, words = "python", [program, *words]
    elif _PYTHON.fullmatch(name):
        name, words = "python", list(dropwhile(lambda word: word == "-u", words))
        if words[1:] and words[0] == "-m":
            name, words = words[1], words[2:]
    plain = [word for word in words if not word.startswith("-") and "=" not in word]
    scripts = [word for word in plain if word.endswith(_SCRIPTS) and _RUNNER.fullmatch(name)]
    yield Call(" ".join(["$", name, *plain[:2]]), dict(_options(words)), *scripts[:1])


def _options(words: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Read `--workers 4`, `--workers=4` and `workers=4`."""
    for word, following in pairwise([*words, ""]):
        name, equals, value = word.partition("=")
        if equals or word.startswith("-"):
            yield name.lstrip("-").replace("-", "_"), [value if equals else following]
