"""`elyra-shm explain`."""

import sys
from collections.abc import Iterator

import click

from elyra_shm.advice.evidence import Evidence
from elyra_shm.advice.rule import advise
from elyra_shm.cli.output import print_json
from elyra_shm.errors import UserError, printable
from elyra_shm.explain.diagnosis import Diagnosis, diagnose
from elyra_shm.explain.logs import Line, lines_of
from elyra_shm.explain.symptoms import CLUES, Symptom
from elyra_shm.size import LARGEST, Size, spelling
from elyra_shm.units import format_bytes

_LONGEST_QUOTE = 400
_NEEDED = {
    "all": "It asked for {}.",
    "part": "It failed to get another {}.",
    "advice": "The watcher advised {} or more, but the run never reached its peak.",
}
_ASK_THE_POD = "`kubectl describe pod NAME | elyra-shm explain` shows whether it was OOMKilled."


@click.command("explain")
@click.argument("file", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the cause and evidence as JSON.")
def command(file: str | None, as_json: bool) -> None:
    """Say from its log why a step failed, and what cures it.

    FILE is a step's log, the output of `kubectl describe pod`, or a failed notebook. Without it,
    standard input is read.

    \b
    Examples:
      elyra-shm explain train.log
      elyra-shm explain train.ipynb
      kubectl logs POD -c main | elyra-shm explain
    """
    if file is None and (not sys.stdin or sys.stdin.isatty()):
        raise click.UsageError("Give a file, or pipe a log in.")
    found = _diagnose(file or "-")
    if as_json:
        print_json(
            {
                "cause": found.cause,
                "certain": found.certain,
                "needed_bytes": found.needed_bytes,
                "evidence": [{"line": e.number, "text": _excerpt(e)} for e in found.evidence],
            }
        )
        return
    click.secho(_headline(found), bold=True)
    for line in found.evidence:
        click.echo(f"  {_place(line)}: {printable(_excerpt(line).expandtabs())}")
    for symptom, line in found.also:
        click.echo(f"The log also shows that {symptom.what} ({_place(line)}).")
    click.echo("\n" + "\n".join(_cure(found)))


def _diagnose(name: str) -> Diagnosis:
    try:
        with click.open_file(name, "rb") as file:
            return diagnose(lines_of(file))
    except OSError as error:
        raise UserError(f"{printable(name)}: cannot read it: {error.strerror}.") from None
    except UserError as error:
        raise UserError(f"{printable(name)}: {error}") from None


def _place(line: Line) -> str:
    return f"cell {line.cell}, line {line.number}" if line.cell else f"line {line.number}"


def _excerpt(line: Line) -> str:
    """Return the line, or the part of a long one that is around its first clue."""
    text = line.text
    if len(text) <= _LONGEST_QUOTE:
        return text
    places = (text.lower().find(clue) for clue in CLUES)
    start = max(0, min((place for place in places if place >= 0), default=0) - _LONGEST_QUOTE // 3)
    end = start + _LONGEST_QUOTE
    return "..." * bool(start) + text[start:end] + "..." * (end < len(text))


def _headline(found: Diagnosis) -> str:
    if not (symptom := found.symptom):
        if found.watched == "ok":
            return "The step passed, and no lack of memory was seen."
        if found.cause == "other":
            return "The log shows no lack of memory, and ends in another error."
        return "Cannot tell: the log shows no sign of a lack of memory, and no other cause."
    if found.cause == "other":
        return f"This is not about the size of /dev/shm: {symptom.what}."
    if symptom.is_warning and (found.cause == "out-of-shm" or found.watched == "failed"):
        return f"{_sentence(symptom.what)} That alone does not fail a step."
    if symptom.certain:
        return _sentence(symptom.what)
    lack = "/dev/shm was too small" if found.cause == "out-of-shm" else "the step ran out of RAM"
    return _sentence(f"{'' if found.certain else 'probably '}{lack}: {symptom.what}")


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _cure(found: Diagnosis) -> Iterator[str]:
    if not (symptom := found.symptom):
        yield from _next_steps(found)
    elif found.cause == "other":
        yield symptom.remedy
    elif found.cause == "out-of-shm":
        yield from _more_shm(found, symptom)
    else:
        if not found.certain:
            yield f"{symptom.remedy} {_ASK_THE_POD}".strip()
        yield "Raise the step's RAM limit and request. Shared memory counts against the limit, so"
        yield "a larger /dev/shm does not help."


def _more_shm(found: Diagnosis, symptom: Symptom) -> Iterator[str]:
    size = _size_for(found)
    if not found.certain and symptom.remedy:
        yield symptom.remedy
    if found.needed_bytes:
        yield _NEEDED[found.needed_for].format(format_bytes(found.needed_bytes))
    if not found.certain:
        yield "To find out, give the step more shared memory and run it again:"
    else:
        yield "Give the step more shared memory:"
    yield f"  elyra-shm set PIPELINE {spelling(size)} --node {found.step_file or 'NODE'}"
    if size.is_auto:
        yield "After that run, `elyra-shm usage PIPELINE` shows how much it used."


def _size_for(found: Diagnosis) -> Size:
    if not found.needed_bytes or found.needed_for != "all":
        return Size("auto")
    run = Evidence("out-of-shm", room=0, peak=0, asked=min(found.needed_bytes, LARGEST))
    return advise([run]).size or Size("auto")


def _next_steps(found: Diagnosis) -> Iterator[str]:
    if found.watched == "ok":
        yield "There is nothing to change."
    elif found.cause == "other":
        yield "Start from that error. Nothing here suggests that more shared memory would help."
    else:
        if any("nccl" in line.text.lower() for line in found.evidence):
            yield "NCCL says why it failed only with NCCL_DEBUG=WARN in the step's environment."
        yield f"A step that is killed logs nothing: {_ASK_THE_POD}"
        yield "To rule out /dev/shm, set the step's size to auto and run it again."
