"""The calls and commands that use shared memory. To add a library, add a row to `RULES`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from elyra_shm.hints.facts import Constant


def _above(least: int) -> Callable[[Constant], bool]:
    """A count that only a run would tell is taken to be above it."""
    return lambda count: count is not None and count not in range(least + 1)


def _several(count: Constant) -> bool:
    """Known to be two or more, or -1 for all, or a list such as "0,1"."""
    return count not in (0, 1) if isinstance(count, int) else "," in str(count).strip(",")


def _like(pattern: str) -> Callable[[Constant], bool]:
    return lambda value: isinstance(value, str) and re.search(pattern, value) is not None


class Argument(NamedTuple):
    """The argument that turns a use on or off."""

    names: str
    is_on: Callable[[Constant], bool] = _above(0)
    #: Whether it is on when the call leaves it out.
    default: bool = False
    position: int | None = None
    #: The library takes it from the program's config, and not from the call.
    in_config: bool = False


class Rule(NamedTuple):
    what: str
    #: The packages of which the program must import one, if any are named.
    libraries: str
    #: A pattern for the end of a call's dotted name, or the start of "$ a command" or "import x".
    call: str
    #: All of these must be on.
    arguments: tuple[Argument, ...] = ()
    #: Scripts keep this call behind an `if`, for when a launcher starts them. That does not count.
    only_unconditional: bool = False


def _rule(what: str, libraries: str, call: str, *arguments: Argument, **more: bool) -> Rule:
    return Rule(what, libraries, call, arguments, **more)


def _unless_zero(names: str, *, in_config: bool = False) -> Argument:
    return Argument(names, lambda count: count != 0, default=True, in_config=in_config)


def _unless_one(names: str) -> Argument:
    return Argument(names, lambda count: count not in (0, 1), default=True)


def _given(names: str) -> Argument:
    return Argument(names, lambda _: True)


_LOADER = "data loader workers"
_COUNT = Argument("num_workers workers n_workers num_worker")
_IN_CONFIG = Argument("num_workers workers_per_gpu", in_config=True)
_LIGHTNING = "lightning pytorch_lightning"
_DEVICES = "devices gpus num_processes"
_STRATEGY = Argument("strategy accelerator", _like("ddp|fsdp|deepspeed"))
_YOLOV5 = Argument("weights cfg", _like("yolov[357]"))

# ruff: noqa: E501
# fmt: off
RULES = (
    # PyTorch, and what is built like it: PaddlePaddle, MXNet, MONAI, PyG, DGL, Lightning
    _rule(_LOADER, "", r"DataLoader", Argument("num_workers", position=5)),
    _rule(_LOADER, "", r"(?i:\w*(loader|data_?module)\w*(\.from_\w+)?)", _COUNT),
    _rule(_LOADER, "", r"\w+", Argument("dataloader_num_workers")),  # Transformers
    _rule(_LOADER, "transformers", r"pipeline", Argument("num_workers")),
    _rule(_LOADER, "", r"fit|train|predict", Argument("num_workers"), _given("batch_size")),
    _rule(_LOADER, "hydra", r"instantiate", _IN_CONFIG),
    _rule(_LOADER, _LIGHTNING, r"LightningCLI", _IN_CONFIG),
    _rule(_LOADER, "", r"\$ python", Argument("num_workers workers dataloader_num_workers"), _given("batch_size batch epochs per_device_train_batch_size")),
    _rule("tensors in shared memory", "", r"share_memory_?"),
    _rule("torch.multiprocessing", "", r"torch\.multiprocessing\.(get_context\.)?(Pool|\w*Queue)"),
    _rule("multiprocessing.shared_memory", "multiprocessing", r"SharedMemory(Manager)?|ShareableList"),
    # Libraries that start workers unasked
    _rule("Ultralytics' loader workers", "ultralytics", r"train|tune", _given("data cfg epochs resume"), _unless_zero("workers")),
    _rule("Ultralytics' loader workers", "ultralytics", r"\w+\.val", _unless_zero("workers")),
    _rule("Ultralytics' loader workers", "", r"\$ yolo( \w+)? (train|val)", _unless_zero("workers")),
    _rule("Ultralytics' loader workers", "", r"\$ yolo", Argument("mode", _like("train|val")), _unless_zero("workers")),
    _rule("YOLOv5's loader workers", "", r"yolov5\.(\w+\.)?(train|val)\.(run|main)", _unless_zero("workers")),
    _rule("YOLOv5's loader workers", "", r"\$ (yolov5( \w+)? |yolov5\.|python \S*yolov[357]/)(train|val)(\.py)?", _unless_zero("workers")),
    _rule("YOLOv5's loader workers", "", r"\$ python (\S*/)?(train|val)\.py", _YOLOV5, _unless_zero("workers")),
    _rule("fastai's loader workers", "fastai.vision fastai.text fastai.data fastbook", r"(Image|Segmentation|Text)Data(Loaders|Bunch)\.from_\w+|dataloaders|databunch", _unless_zero("num_workers")),
    _rule("FARM's worker processes", "farm", r"DataSilo", _unless_one("max_processes")),
    _rule("FARM's worker processes", "farm", r"(QA)?Inferencer(\.load)?", _unless_one("num_processes")),
    _rule("Detectron2's loader workers", "detectron2", r"DefaultTrainer|build_detection_(train|test)_loader", _unless_zero("num_workers"), _unless_zero("num_workers", in_config=True)),
    _rule("timm's loader workers", "", r"timm\.[\w.]*create_(naflex_)?loader", _unless_zero("num_workers")),
    _rule("OpenMMLab's loader workers", "mmengine mmcv mmdet mmseg", r"Runner\.from_cfg|train_(detector|segmentor)", _unless_zero(_IN_CONFIG.names, in_config=True)),
    _rule("RF-DETR's loader workers", "rfdetr", r"train", _given("dataset_dir"), _unless_zero("num_workers")),
    _rule("pandarallel", "", r"pandarallel\.initialize", _unless_zero("use_memory_fs")),
    # Several processes on one machine
    _rule("Lightning on several devices", _LIGHTNING, r"Trainer|Fabric", Argument(_DEVICES, _several)),
    _rule("Lightning on several devices", _LIGHTNING, r"Trainer|Fabric", _STRATEGY, _unless_one(_DEVICES)),
    _rule("Lightning on several devices", _LIGHTNING, r"(DDP|FSDP|DeepSpeed)Strategy", only_unconditional=True),
    _rule("torch.distributed", "torch", r"init_process_group", only_unconditional=True),
    _rule("torch.multiprocessing", "", r"torch\.multiprocessing\.spawn", only_unconditional=True),
    _rule("torchrun", "", r"\$ (torchrun|torch\.distributed\.(run|launch))", _unless_one("nproc_per_node")),
    _rule("Accelerate's processes", "", r"\$ accelerate launch", _unless_one("num_processes")),
    _rule("Accelerate's processes", "accelerate", r"notebook_launcher", Argument("num_processes", _above(1), position=2)),
    _rule("DeepSpeed", "", r"\$ deepspeed", _unless_one("num_gpus")),
    _rule("MPI", "", r"\$ (mpirun|mpiexec|horovodrun)", _unless_one("np n")),
    # Servers
    _rule("vLLM", "", r"^vllm\.([\w.]+\.)?(Async)?LLM(Engine)?(\.from_\w+)?|\$ (vllm serve|vllm\.entrypoints\S*)"),
    _rule("Ray", "", r"^ray\.(?!job_submission|dashboard|autoscaler|shutdown|is_init)[\w.]+|\$ ray start"),
    # A step's own file has no other reason to import these.
    _rule("Ray", "", r"import ray(?!\.job_submission)(\.\S+)?"),
    _rule("vLLM", "", r"import vllm(\.LLM)?"),
    _rule("multiprocessing.shared_memory", "", r"import multiprocessing\.shared_memory\S*"),
)

#: A program that matches one of these is a client. What it hands over runs on another cluster.
REMOTE = (
    _rule("Ray", "", r"ray\.init", Argument("address", lambda at: at not in (None, "local", "auto"), position=0)),
    _rule("Ray", "", r"ray\.(client|util\.connect)|JobSubmissionClient"),
    _rule("Kubeflow Trainer", "kubeflow", r"Train(er|ing)Client"),
)
# fmt: on
