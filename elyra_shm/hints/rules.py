"""The calls and commands that use shared memory. To add a library, add a row to `RULES`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

#: The value of what only a run would tell.
UNKNOWN = "?"


class Use(NamedTuple):
    """Something that needs shared memory."""

    name: str
    #: What the step then does, in a newcomer's words.
    activity: str


class Call(NamedTuple):
    """A call, or what is matched like one: "$ a command", "import x", "/dev/shm" or "dict"."""

    name: str
    #: The values that each argument may have, as text. A position's name is its number.
    arguments: Mapping[str, Sequence[str]] = {}
    #: The script that a command runs.
    runs: str = ""


class Argument(NamedTuple):
    """An argument that turns a rule on if one of its values starts with the pattern."""

    names: str
    pattern: str = r"(?!(0|None|False)$)"
    #: Whether the rule is on when the call leaves it out.
    default: bool = False

    def is_on(self, call: Call) -> bool:
        values = [value for name in self.names.split() for value in call.arguments.get(name, ())]
        if not values:
            return self.default
        return any(re.match(self.pattern, value) for value in values)


class Rule:
    """Matches a call whose dotted name ends in `pattern`, if all of `arguments` are on.

    The file must import one of `needs`, if that names any. A `direct` rule counts only in a file
    that is run, and outside any `if`, where scripts keep what they do only under a launcher.
    """

    def __init__(
        self, use: Use, pattern: str, *arguments: Argument, needs: str = "", direct: bool = False
    ) -> None:
        self.use = use
        self.arguments = arguments
        self.needs = needs.split()
        self.direct = direct
        self.pattern = re.compile(rf"([\w.]*\.)?({pattern})($| )")

    def applies_to(self, imports: Iterable[str]) -> bool:
        """Whether a file with these imports, by their full names, has what the rule needs."""
        if not self.needs:
            return True
        packages = tuple(f"{package}." for package in self.needs)
        return any(f"{name}.".startswith(packages) for name in imports)


def _unless_zero(names: str) -> Argument:
    return Argument(names, r"(?!(0|False)$)", default=True)


def _unless_one(names: str) -> Argument:
    return Argument(names, r"(?![01]$)", default=True)


_LOADS = "loads data in several processes"
_TRAINS = "trains in several processes"
_SHARES = "shares data between processes"

#: The step hands work to a cluster. That is no use of its own shared memory.
CLIENT = Use("a client", "")
RAY = Use("Ray", _SHARES)
#: Ray that is started in this container, which no client can make remote.
LOCAL_RAY = Use("a local Ray", _SHARES)
_LOADER = Use("data loader workers", _LOADS)
_ULTRALYTICS = Use("Ultralytics' loader workers", _LOADS)
_YOLOV5 = Use("YOLOv5's loader workers", _LOADS)
_FARM = Use("FARM's worker processes", _LOADS)
_DEVICES = Use("Lightning on several devices", _TRAINS)
_ACCELERATE = Use("Accelerate's processes", _TRAINS)
_TORCHRUN = Use("torchrun", _TRAINS)
_PROCESSES = Use("torch.multiprocessing", _SHARES)

_LIGHTNING = "lightning pytorch_lightning"
_COUNT = Argument("num_workers workers n_workers num_worker dataloader_num_workers")
_DEVICE_COUNT = "devices gpus num_processes"

# ruff: noqa: E501
# fmt: off
RULES = (
    # Clients of a cluster
    Rule(CLIENT, r"ray\.init", Argument("address 0", r"ray://|.*:\d+$"), direct=True),
    Rule(CLIENT, r"ray\.(client|util\.connect)|JobSubmissionClient|import codeflare_sdk\S*"),
    Rule(CLIENT, r"Train(er|ing)Client", needs="kubeflow"),
    # Libraries that start workers unasked
    Rule(_ULTRALYTICS, r"train|tune", Argument("data cfg epochs resume **"), _unless_zero("workers"), needs="ultralytics"),
    Rule(_ULTRALYTICS, r"\w+\.val", _unless_zero("workers"), needs="ultralytics"),
    Rule(_ULTRALYTICS, r"\$ yolo( \w+)? (train|val)", _unless_zero("workers")),
    Rule(_ULTRALYTICS, r"\$ yolo", Argument("mode", "train|val"), _unless_zero("workers")),
    Rule(_YOLOV5, r"yolov5\.(\w+\.)?(train|val)\.(run|main)", _unless_zero("workers")),
    Rule(_YOLOV5, r"\$ (yolov5( \w+)? |yolov5\.|python \S*yolov\d+/)(train|val)(\.py)?", _unless_zero("workers")),
    Rule(_YOLOV5, r"\$ python (\S*/)?(train|val)\.py", Argument("weights cfg model", r".*yolo"), _unless_zero("workers")),
    Rule(Use("fastai's loader workers", _LOADS), r"(Image|Segmentation|Text)Data(Loaders|Bunch)\.from_\w+|dataloaders|databunch", _unless_zero("num_workers"), needs="fastai.vision fastai.text fastai.data fastbook"),
    Rule(_FARM, r"DataSilo", _unless_one("max_processes"), needs="farm"),
    Rule(_FARM, r"(QA)?Inferencer(\.load)?", _unless_one("num_processes"), needs="farm"),
    Rule(Use("Detectron2's loader workers", _LOADS), r"DefaultTrainer|build_detection_(train|test)_loader", _unless_zero("num_workers"), needs="detectron2"),
    Rule(Use("timm's loader workers", _LOADS), r"timm\.[\w.]*create_(naflex_)?loader", _unless_zero("num_workers")),
    Rule(Use("OpenMMLab's loader workers", _LOADS), r"Runner\.from_cfg|train_(detector|segmentor)", needs="mmengine mmcv mmdet mmseg"),
    Rule(Use("RF-DETR's loader workers", _LOADS), r"train", Argument("dataset_dir"), _unless_zero("num_workers"), needs="rfdetr"),
    Rule(Use("pandarallel", _SHARES), r"pandarallel\.initialize", _unless_zero("use_memory_fs")),
    # PyTorch's loader, and those that are built like it
    Rule(_LOADER, r"DataLoader", Argument("5 **", r"(?!0$|dict)"), _unless_zero("num_workers")),
    Rule(_LOADER, r"(?i:\w*(loader|data_?module)\w*(\.from_\w+)?)", _COUNT),
    Rule(_LOADER, r"\w+", Argument("num_workers"), needs=f"torch torchvision transformers {_LIGHTNING}"),
    Rule(_LOADER, r"\w+", Argument("num_workers"), Argument("batch_size")),
    Rule(_LOADER, r"\w+", Argument("dataloader_num_workers")),
    Rule(_LOADER, r"LightningCLI|hydra\.utils\.instantiate", needs=_LIGHTNING),  # the count is in a config
    Rule(_LOADER, r"\$ python", _COUNT, Argument("batch_size batch epochs per_device_train_batch_size")),
    # Several processes on one machine
    Rule(_DEVICES, r"Trainer|Fabric", Argument(_DEVICE_COUNT, r"-1|[2-9]$|\d[, ]*\d"), needs=_LIGHTNING),
    Rule(_DEVICES, r"Trainer|Fabric", Argument("strategy accelerator", "ddp|fsdp|deepspeed"), _unless_one(_DEVICE_COUNT), needs=_LIGHTNING),
    Rule(_DEVICES, r"(DDP|FSDP|DeepSpeed)Strategy", needs=_LIGHTNING, direct=True),
    Rule(Use("torch.distributed", _TRAINS), r"init_process_group", needs="torch", direct=True),
    Rule(_TORCHRUN, r"\$ (torchrun|torch\.distributed\.(run|launch))", _unless_one("nproc_per_node")),
    Rule(_TORCHRUN, r"\w+|\$ \S+", Argument("nproc_per_node", r"(?!(0|1|None)$)")),
    Rule(_ACCELERATE, r"\$ accelerate launch", _unless_one("num_processes")),
    Rule(_ACCELERATE, r"notebook_launcher", _unless_one("num_processes 2"), needs="accelerate"),
    Rule(Use("DeepSpeed", _TRAINS), r"\$ deepspeed", _unless_one("num_gpus")),
    Rule(Use("MPI", _SHARES), r"\$ (mpirun|mpiexec|horovodrun)", _unless_one("np n")),
    # Direct use
    Rule(_PROCESSES, r"torch\.multiprocessing\.spawn", direct=True),
    Rule(_PROCESSES, r"torch\.multiprocessing\.(get_context\.)?(Pool|\w*Queue)"),
    Rule(Use("tensors in shared memory", _SHARES), r"share_memory_?"),
    Rule(Use("multiprocessing.shared_memory", _SHARES), r"SharedMemory(Manager)?|ShareableList", needs="multiprocessing"),
    Rule(Use("a path under /dev/shm", "keeps files in shared memory"), r"/dev/shm"),
    # Servers
    Rule(Use("vLLM", "runs a model with vLLM"), r"^vllm\.([\w.]+\.)?(Async)?LLM(Engine)?(\.from_\w+)?|\$ (vllm serve|vllm\.entrypoints\S*)"),
    Rule(LOCAL_RAY, r"^ray\.init|\$ ray start", Argument("address 0 **", "None$|local$", default=True)),
    Rule(RAY, r"^ray\.(?!shutdown|is_init)[\w.]+|\$ ray start"),
    Rule(RAY, r"import ray(\.\S+)?", direct=True),
)
# fmt: on
