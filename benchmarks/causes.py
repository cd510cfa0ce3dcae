"""How often `elyra-shm explain` agrees with the model-labelled answers in causes.tsv.

Give it a folder with the log or message from each public report, in a file that is named for the
report's address: OWNER+NAME+issues+NUMBER.log. A report's `cause` is a code of the table of causes,
or "-" if the table had none for it. Its `word` is in the line that says what went wrong.
The table was tuned on samples 1 and 2, and not on sample 3.
"""

import argparse
import csv
import sys
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import verdict
from elyra_shm.logs import causes
from elyra_shm.logs.reader import read_file
from tests.support import cli

SAMPLES = Path(__file__).with_suffix(".tsv")
MOST_MISSED = 6
# These quote the job's own words, and name no cause.
QUOTING_CODES = (None, causes.EXCEPTION.code, causes.EXIT.code)


class Score(NamedTuple):
    is_missed: bool
    is_wrong: bool
    is_told_of_auto: bool


def score(report: dict[str, str], folder: Path) -> Score:
    name = report["address"].removeprefix("https://github.com/").replace("/", "+")
    path = folder / f"{name}.log"
    with path.open("rb") as file:
        cause = read_file(file).cause
    code = cause.code if cause else None
    said = cli.ok("explain", path)
    is_named = code == report["cause"]
    is_quoted = report["word"] in said
    result = Score(
        is_missed=not is_named and not is_quoted,
        is_wrong=not is_named and code not in QUOTING_CODES,
        is_told_of_auto=report["started"] == "no" and " auto" in said,
    )
    if any(result):
        print(f"{report['address']}: {code}, for {report['cause']}: {result}")
    return result


def compare(folder: Path) -> bool:
    reports = csv.DictReader(SAMPLES.read_text().splitlines(), delimiter="\t")
    met = []
    for sample, group in groupby(reports, lambda report: report["sample"]):
        scores = [score(report, folder) for report in group]
        missed, wrong, told_of_auto = map(sum, zip(*scores, strict=True))
        print(f"Sample {sample}, of {len(scores)} reports:")
        met.append(verdict("neither named nor quoted", missed, MOST_MISSED))
        met.append(verdict("given another cause", wrong, 0))
        met.append(verdict("never started, and told of auto", told_of_auto, 0))
    return all(met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    sys.exit(not compare(parser.parse_args().folder))
