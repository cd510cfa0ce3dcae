"""What the scan finds in one file."""

import json
import re
import tracemalloc

import pytest

from elyra_shm.hints.libraries import RULES
from elyra_shm.hints.parsing import parse
from elyra_shm.hints.steps import scan_command, scan_file
from elyra_shm.step import CodeScan

WORKERS = "data loader workers"
IMPORT = "from torch.utils.data import DataLoader\n"
OPTION = "cli.add_argument('-j', '--workers', default={})\nDataLoader(d, num_workers=args.workers)"
MAKE = "def make(d, n={}):\n    return DataLoader(d, num_workers=n)\n"
MODULE = """class Data(LightningDataModule):
    def __init__(self, n={}):
        self.save_hyperparameters()
    def train_dataloader(self):
        return DataLoader(d, num_workers=self.hparams.n)
"""
YOLO = "from ultralytics import YOLO\nmodel = YOLO('n.pt')\n"
LIGHTNING = "import lightning as L\n"
DETECTRON = "from detectron2.engine import DefaultTrainer\n"
REMOTE = "import ray\n@ray.remote\ndef fit():\n    DataLoader(d, num_workers=2)\nfit.remote()\n"

#: Each is found with 4 in place of N, and not with 0.
COUNTS = [
    IMPORT + "DataLoader(d, num_workers=N)",
    IMPORT + "DataLoader(d, 8, True, None, None, N)",
    "from torch.utils.data import DataLoader as L\nL(d, num_workers=N)",
    "options = {'num_workers': N}\nDataLoader(d, **options)",
    "options = dict(num_workers=N)\nDataLoader(d, **options)",
    "JOBS = N\nDataLoader(d, num_workers=JOBS)",
    "DataLoader(d, num_workers=N if gpu else 0)",
    "DataLoader(d, num_workers=min(os.cpu_count(), N) * 2)",
    "DataLoader(d, num_workers=int(os.environ.get('JOBS', 'N')))",
    "DataLoader(d, num_workers=cfg.get('jobs', N))",
    "partial(DataLoader, num_workers=N)",
    OPTION.format("N"),
    OPTION.format(8) + "\nargs.workers = N",
    OPTION.format("N") + "\nif args.debug:\n    args.workers = 0",
    "@click.option('--jobs', default=N)\ndef main(jobs):\n    DataLoader(d, num_workers=jobs)",
    MAKE.format("N") + "make(d)",
    MAKE.format(8) + "make(d, N)",
    MAKE.format(0) + "make(d)\nmake(d, n=N)",
    "def make(**more):\n    DataLoader(d, **more)\nmake(num_workers=N)",
    "def a():\n    n = 8\ndef b():\n    n = N\n    DataLoader(d, num_workers=n)",
    "class Config:\n    jobs: int = N\nDataLoader(d, num_workers=Config().jobs)",
    "class Plan:\n    jobs: int = 8\nDataLoader(d, num_workers=Plan(jobs=N).jobs)",
    "cfg = {'data': {'jobs': N}}\nDataLoader(d, num_workers=cfg['data']['jobs'])",
    MODULE.format("N") + "Data()",
    MODULE.format(8) + "Data(n=N)",
    "class Mine(DataLoader):\n    def __init__(self):\n        super().__init__(num_workers=N)",
    "CIFAR10DataModule(num_workers=N)",
    "TrainingArguments(dataloader_num_workers=N)",
    "from transformers import pipeline\npipeline('ner', num_workers=N)",
    "tabnet.fit(x, y, batch_size=64, num_workers=N)",
    "import hydra\ncfg.data.num_workers = N\nhydra.utils.instantiate(cfg.data)",
    LIGHTNING + "defaults = {'data.num_workers': N}\nLightningCLI(parser_kwargs=defaults)",
    YOLO + "model.train(data='d.yaml', workers=N)",
    DETECTRON + "cfg.DATALOADER.NUM_WORKERS = N\nDefaultTrainer(cfg)",
    "from fastai.vision.all import *\nblock.dataloaders(path, num_workers=N)",
    "os.system('python fit.py --epochs 1 --num-workers N')",
    "import subprocess as s\nn = N\ncmd = ['yolo', 'train']\ncmd += [f'workers={n}']\ns.run(cmd)",
    LIGHTNING + "L.Trainer(devices=N)",
]
FOUND = [
    ("DataLoader(d, num_workers=args.workers)", WORKERS),
    ("DataLoader(d, num_workers=os.cpu_count() // 2)", WORKERS),
    ("for n in (0, 2):\n    DataLoader(d, num_workers=n)", WORKERS),
    ("net.share_memory()", "tensors in shared memory"),
    ("import torch.multiprocessing as mp\nmp.Pool(2)", "torch.multiprocessing"),
    ("import torch.multiprocessing as mp\nmp.spawn(fit)", "torch.multiprocessing"),
    ("import torch as t\nt.distributed.init_process_group()", "torch.distributed"),
    ("from multiprocessing import shared_memory as s\ns.SharedMemory()", "multiprocessing"),
    (YOLO + "model.train(data='d.yaml')", "Ultralytics"),
    (YOLO + "model.val()", "Ultralytics"),
    ("!yolo detect train data=d.yaml", "Ultralytics"),
    ("!yolo task=detect \\\n  mode=train", "Ultralytics"),
    ("from yolov5 import train\ntrain.run(data='d.yaml')", "YOLOv5"),
    ("!python yolov5/train.py", "YOLOv5"),
    ("!cd x && python train.py --weights yolov5s.pt", "YOLOv5"),
    ("from fastai.vision.all import *\nImageDataLoaders.from_folder('x')", "fastai"),
    ("from farm.data_handler.data_silo import DataSilo\nDataSilo(p, 8)", "FARM"),
    ("from farm.infer import Inferencer\nInferencer.load(m, num_processes=None)", "FARM"),
    (DETECTRON + "class Mine(DefaultTrainer): pass\nMine(cfg)", "Detectron2"),
    ("from timm.data import create_loader\ncreate_loader(d, 224, 8)", "timm"),
    ("from mmengine.runner import Runner\nRunner.from_cfg(cfg)", "OpenMMLab"),
    ("from rfdetr import RFDETRBase\nRFDETRBase().train(dataset_dir='d')", "RF-DETR"),
    ("from pandarallel import pandarallel\npandarallel.initialize()", "pandarallel"),
    (LIGHTNING + "L.Trainer(devices=[0, 1])", "Lightning"),
    (LIGHTNING + "L.Trainer(strategy='ddp_notebook')", "Lightning"),
    (LIGHTNING + "L.Trainer(strategy=FSDPStrategy())", "Lightning"),
    ("!OMP_NUM_THREADS=1 torchrun --nproc-per-node=2 fit.py", "torchrun"),
    ("!python -m torch.distributed.launch fit.py", "torchrun"),
    ("!time accelerate launch fit.py", "Accelerate"),
    ("import accelerate\naccelerate.notebook_launcher(fit, num_processes=2)", "Accelerate"),
    ("import subprocess\nsubprocess.run(['deepspeed', 'fit.py'])", "DeepSpeed"),
    ("!mpirun -np 4 ./solver", "MPI"),
    ("from vllm import LLM\nLLM('m')", "vLLM"),
    ("!nohup vllm serve m > log &", "vLLM"),
    ("!python -m vllm.entrypoints.openai.api_server", "vLLM"),
    ("import ray\nray.init()", "Ray"),
    ("import ray.train", "Ray"),
    ("from ray import tune\ntune.Tuner(fit).fit()", "Ray"),
    (REMOTE + "ray.init('ray://head:10001')\nDataLoader(d, num_workers=1)", WORKERS),
]
QUIET = [
    IMPORT + "DataLoader(d)  # num_workers=4, import ray",
    "image = 'vllm/vllm-openai'\n'''import ray'''",
    "frame.compute(num_workers=4)\nkeras_model.fit(x, workers=4)\nCacheDataset(num_workers=4)",
    "import raytracer, torch.distributions\nfrom . import ray\nray.cast()\nscene.ray.cast()",
    "from vllm import SamplingParams\nSamplingParams()",
    "import torch.distributed as dist\nif world > 1:\n    dist.init_process_group()",
    "import torch\ndef up():\n    if alone:\n        return\n    dist.init_process_group()",
    YOLO + "model.predict('x.jpg')\nhead.train()",
    "!yolo predict source=train\n!pip install ray vllm deepspeed\n!echo torchrun",
    "from detectron2.engine import DefaultPredictor\nDefaultPredictor(cfg)",
    "from fastai.vision.all import *\nload_learner('m.pkl').predict(x)",
    "from fastai.tabular.all import *\nTabularPandas(frame).dataloaders()",
    "import farm\nDataSilo(p, max_processes=1)\nInferencer.load(m, num_processes=0)",
    "from pandarallel import pandarallel\npandarallel.initialize(use_memory_fs=False)",
    LIGHTNING + "L.Trainer(devices=1, strategy='ddp')\nL.Trainer(devices='auto')",
    "!torchrun --nproc_per_node 1 fit.py\n!accelerate launch --num_processes=1 fit.py",
    "import ray\nfrom ray.job_submission import JobSubmissionClient as C\nC(url).submit_job()",
    REMOTE + "ray.init(address=cluster.cluster_uri())",
    "import kubeflow\ndef fit():\n    DataLoader(d, num_workers=2)\nTrainingClient().go(fit)",
]


@pytest.fixture
def scan(tmp_path):
    def scan(code, encoding="utf-8"):
        (tmp_path / "job.py").write_bytes(code.encode(encoding))
        return scan_file(tmp_path / "job.py")

    return scan


@pytest.mark.parametrize("code", COUNTS)
@pytest.mark.parametrize("count", [0, 4])
def test_a_count_however_it_is_stated(scan, code, count):
    assert bool(scan(re.sub(r"\bN\b", str(count), code)).uses) == bool(count)


@pytest.mark.parametrize(("code", "what"), FOUND)
def test_found(scan, code, what):
    (use,) = scan(code).uses
    assert use.startswith(what)


@pytest.mark.parametrize("code", QUIET)
def test_quiet(scan, code):
    assert scan(code).uses == ()


def test_a_long_string_takes_no_more_memory_than_its_text():
    code = 'x = """' + "a" * 1_200_000
    tracemalloc.start()
    list(parse(code))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * len(code)


def test_each_library_has_a_case():
    assert [r.what for r in RULES if not any(r.what.startswith(what) for _, what in FOUND)] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_line_is_named_however_the_file_is_saved(scan, encoding, newline):
    code = newline.join(["# größe", "import ray", "ray.init()"])
    assert scan(code, encoding) == CodeScan(("Ray (job.py:3)",))


def test_a_large_file_is_read_in_pieces_and_keeps_its_lines(scan):
    part = '@wrap(\n1)\n@wrap\ndef f():\n    """\nText (\n"""\n'
    part += 'if a:\n    b = [\nc]\nelse:\n    d("#(")\n'
    found = scan(part * 800 + "DataLoader(d, num_workers=2)")
    assert found == CodeScan((f"{WORKERS} (job.py:{12 * 800 + 1})",))


@pytest.mark.parametrize(
    ("code", "gap"),
    [
        ("x = 1\ndef broken(:\n", "job.py:2 is not valid Python"),
        ("x = 1\0", "job.py:1 is not valid Python"),
        ("x = " + "a + " * 900 + "a", "job.py:1 starts code that nests too deeply"),
        ("a = 1\nx = [" + "1, " * 340_000 + "]", "job.py:2 starts a statement of over 1,000,000"),
        ("#" * 2_000_001, "job.py is larger than 2,000,000 bytes"),
        ("\n!python absent.py", "job.py:2 runs absent.py, which was not found"),
    ],
    ids=lambda value: value[:20],
)
def test_what_was_not_read_is_said(scan, code, gap):
    assert scan(code).gap.startswith(gap)


@pytest.mark.parametrize(
    ("cell", "is_found"),
    [
        ("%%time\nL(d, num_workers=2)", True),
        ("%time x = L(d, num_workers=2)", True),
        ("!pip install x\nif True:\n    %cd y\n    files = !ls\n    L(d, num_workers=2)", True),
        ("pip install torch\r\nL?\r\nL(d, num_workers=2)", True),
        ("%%bash\npython - <<EOF\nDataLoader(d, num_workers=2)\nEOF", True),
        ("%%bash\necho 'L(d, num_workers=2)'", False),
        ("%%sql\nL(d, num_workers=2)", False),
        ("%%writefile never_run.py\nDataLoader(d, num_workers=2)", False),
    ],
)
def test_notebook(tmp_path, cell, is_found):
    sources = ["from torch.utils.data import DataLoader as L", cell.splitlines(True)]
    cells = [{"cell_type": "markdown", "source": "DataLoader(d, num_workers=2)"}]
    cells += [{"cell_type": "code", "source": source} for source in sources]
    (tmp_path / "job.ipynb").write_text(json.dumps({"cells": cells}), encoding="utf-8-sig")
    assert scan_file(tmp_path / "job.ipynb") == CodeScan((f"{WORKERS} (cell 3)",) * is_found)


@pytest.mark.parametrize(
    ("command", "what"),
    [
        (("python", "-c", "DataLoader(d, num_workers=2)"), WORKERS),
        (("sh", "-ec", "run", "import kfp\ndef fit():\n  DataLoader(d, num_workers=2)"), WORKERS),
        (("sh", "-c", 'pip install x && "$0" "$@"', "torchrun", "fit.py"), "torchrun"),
        (("bash", "-lc", "cd /app; vllm serve m"), "vLLM"),
        (("python", "in_the_image.py"), None),
    ],
)
def test_a_compiled_command(command, what):
    assert scan_command(command) == CodeScan((f"{what} (in its command)",) if what else ())


def test_code_in_a_command_that_cannot_be_read():
    assert scan_command(("python", "-c", "f($0)")).gap == "code in its command is not valid Python"
