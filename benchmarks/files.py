"""`elyra-shm show` beside `elyra-pipeline describe`, and how `show` and `set` grow."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.timing import medians, verdict
from examples.sandbox import private_jupyter
from tests.support.pipelines import node, pipeline, save

BIN = Path(sys.executable).parent
EXAMPLE = Path(__file__).parents[1] / "examples" / "training" / "training.pipeline"
COUNTS = (1, 100, 1000)
PIPELINES = (10, 1000, 3000)


def write_compiled(path: Path, count: int) -> Path:
    """KFP v2 YAML whose steps are about as long as those of Elyra's exports."""
    names = [f"n{index}" for index in range(count)]
    env = [{"name": f"VARIABLE_{index}", "value": "value"} for index in range(8)]
    labels = {f"label-{index}": "value" for index in range(8)}

    def executors(settings: object) -> object:
        copies = {f"exec-{name}": yaml.safe_load(yaml.safe_dump(settings)) for name in names}
        return {"executors": copies}

    tasks = {n: {"componentRef": {"name": f"comp-{n}"}, "taskInfo": {"name": n}} for n in names}
    spec = {
        "components": {f"comp-{name}": {"executorLabel": f"exec-{name}"} for name in names},
        "deploymentSpec": executors({"container": {"args": ["run " * 300], "env": env}}),
        "root": {"dag": {"tasks": tasks}},
        "schemaVersion": "2.1.0",
    }
    platform = {"kubernetes": {"deploymentSpec": executors({"podMetadata": {"labels": labels}})}}
    path.write_text(yaml.safe_dump_all([spec, {"platforms": platform}]))
    return path


def write_pipeline(path: Path, count: int) -> Path:
    save(path, pipeline(*(node(f"n{index}") for index in range(count))))
    return path


def write_folder(folder: Path, count: int) -> Path:
    """A project with that many pipelines of five steps, half of them compiled, and their code."""
    folder.mkdir()
    compiled = write_compiled(folder / "1.yaml", 5).read_text()
    for index in range(0, count, 2):
        (folder / f"{index + 1}.yaml").write_text(compiled)
        (folder / f"{index}.py").write_text(EXAMPLE.with_name("train.py").read_text())
        nodes = (node(f"n{number}", filename=f"{index}.py") for number in range(5))
        save(folder / f"{index}.pipeline", pipeline(*nodes))
    return folder


def folders(parent: Path, env: dict[str, str]) -> list[bool]:
    paths = [write_folder(parent / str(count), count) for count in PIPELINES]
    costs = medians([[BIN / "elyra-shm", "show", "--json", p] for p in paths], parent, env)
    print("| Command | " + " | ".join(f"{count:,} pipelines" for count in PIPELINES) + " |")
    print("| `show --json` | " + " | ".join(map(str, costs)) + " |")
    # Differences leave out the start-up, which would hide a curve.
    early, late = (
        (costs[i + 1].seconds - costs[i].seconds) / (PIPELINES[i + 1] - PIPELINES[i])
        for i in (0, 1)
    )
    return [
        verdict("  time for one more pipeline, late / early", late / early, 1.5),
        verdict("  memory, 3000 / 1000", costs[2].mebibytes / costs[1].mebibytes, 3),
    ]


def main() -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = private_jupyter(folder)
        pair = [[BIN / "elyra-shm", "show", EXAMPLE], [BIN / "elyra-pipeline", "describe", EXAMPLE]]
        show, describe = medians(pair, folder, env, rounds=5)
        print(f"show: {show}; describe: {describe}")
        met = [verdict("show / describe", show.seconds / describe.seconds, 0.05)]
        print("| Command | " + " | ".join(f"{count} steps" for count in COUNTS) + " |")
        for suffix, write in ((".pipeline", write_pipeline), (".yaml", write_compiled)):
            paths = [write(folder / f"{count}{suffix}", count) for count in COUNTS]
            for verb, rest in (("show", []), ("set", ["1Gi", "-o", "out"])):
                commands = [[BIN / "elyra-shm", verb, path, *rest] for path in paths]
                costs = medians(commands, folder, env)
                print(f"| `{verb}`, {suffix} | " + " | ".join(map(str, costs)) + " |")
                small, large = costs[1:]
                met.append(verdict("  time, 1000 / 100", large.seconds / small.seconds, 10))
                met.append(verdict("  memory, 1000 / 100", large.mebibytes / small.mebibytes, 10))
        met += folders(folder, env)
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
