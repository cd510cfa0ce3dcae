"""Python and IPython text to syntax trees, a piece at a time.

Python's parser takes 200 bytes a character, and lets no other thread run until it is done.
"""

import ast
import re
import threading
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from elyra_shm.syntax import parse_python

_PIECE = 20_000
MAX_STATEMENT = 1_000_000
_MAX_REPAIRS = 20

_STRING = r"QQQ(?:[^\\Q]+|\\.|Q(?!QQ))*(?:QQQ)?|Q(?:[^\\Q\n]+|\\.)*Q?"  # Q is the quote
_TOKEN = re.compile(
    "|".join(_STRING.replace("Q", quote) for quote in "'\"")
    + r"|#[^\n]*|\\\n|(?P<open>[(\[{])|(?P<close>[)\]}])"
    + r"|(?P<start>\n(?=[\w@])(?!(?:else|elif|except|finally)\b))",
    re.DOTALL,
)
_TIMED = re.compile(r"^([ \t]*)%(?:time|timeit|prun)[ \t]+", re.MULTILINE)
_ESCAPE = re.compile(
    r"^([ \t]*)(?:\w+[ \t]*=[ \t]*)?(?:!!?(?!=)|%(?=[a-zA-Z])(\w+))((?:.*\\\n)*.*)", re.MULTILINE
)
_SHELL_MAGICS = {None: "", "sx": "", "system": "", "cd": "cd", "run": "python"}
_NEEDS_NO_PERCENT = re.compile(r"\s*(?:(?:pip|conda|ls|cd|cat|mkdir|rm|cp|mv) .*|\?.*|.*\?\s*)")
_PARSING = threading.Lock()  # the filters of warnings belong to all threads


class Piece(NamedTuple):
    #: The number of lines before it.
    offset: int
    statements: list[ast.stmt]
    #: A line that was left out, and why.
    gap: tuple[int, str] | None = None


def parse(code: str) -> Iterator[Piece]:
    """Yield the code's statements. Shell lines become calls, as in IPython."""
    offset = 0
    for text in _split(code) if len(code) > _PIECE else [code]:
        if len(text) > MAX_STATEMENT:
            yield Piece(offset, [], (1, f"starts a statement of over {MAX_STATEMENT:,} characters"))
        else:
            yield _parse(text, offset)
        offset += text.count("\n")


def _split(code: str) -> Iterator[str]:
    """Cut the code between top-level statements. A long statement stands alone."""
    begin = last = depth = 0
    decorates = code.startswith("@")
    for token in _TOKEN.finditer(code):
        if token.lastgroup == "open":
            depth += 1
        elif token.lastgroup == "close":
            depth = max(depth - 1, 0)
        elif token.lastgroup == "start" and not depth:
            if not decorates:
                if token.end() - begin > _PIECE:
                    yield code[begin:last]
                    begin = last
                last = token.end()
            decorates = code[token.end()] == "@"
    yield from (code[begin:last], code[last:])


def _parse(text: str, offset: int) -> Piece:
    gap = None
    for attempt in range(_MAX_REPAIRS):
        try:
            with _PARSING, warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about the user's escape sequences
                return Piece(offset, parse_python(text).body, gap)
        except SyntaxError as error:
            if not attempt:
                text = _ESCAPE.sub(_as_python, _TIMED.sub(r"\1", text))
                continue
            lines = text.split("\n")
            index = min(error.lineno or 1, len(lines)) - 1
            if not _NEEDS_NO_PERCENT.fullmatch(lines[index][:200]):
                gap = gap or (index + 1, "is not valid Python")
            # `pass` keeps the block that the line was in.
            is_pass = lines[index].strip() == "pass"
            lines[index] = "" if is_pass else re.sub(r"\S.*", "pass", lines[index])
            text = "\n".join(lines)
        except (ValueError, RecursionError, MemoryError):
            break
    return Piece(offset, [], gap or (1, "is not valid Python"))


def _as_python(escape: re.Match[str]) -> str:
    indent, magic, rest = escape.groups()
    program = _SHELL_MAGICS.get(magic)
    command = f"{program} {rest}".replace("\\\n", " ")
    code = "pass" if program is None else f"get_ipython().system({command!r})"
    return indent + code + "\n" * rest.count("\n")
