"""What the rules find in one file."""

import re

import pytest

from elyra_shm.hints.follow import FileScan, scan_command
from elyra_shm.hints.rules import CLIENT, LOCAL_RAY, RULES

WORKERS = "data loader workers"
IMPORT = "from torch.utils.data import DataLoader\n"
OPTION = "cli.add_argument('-j', '--workers', default={})\nDataLoader(d, num_workers=args.workers)"
YOLO = "from ultralytics import YOLO\nmodel = YOLO('n.pt')\n"
LIGHTNING = "import lightning as L\n"
DETECTRON = "from detectron2.engine import DefaultTrainer\n"
REMOTE = "import ray\n@ray.remote\ndef fit():\n    DataLoader(d, num_workers=2)\nfit.remote()\n"
FIT = "def batches():\n    DataLoader(d, num_workers=2)\ndef fit():\n    batches()\n"
CONNECT = "import ray\nray.init('ray://head:10001')\n"
KUBEFLOW = "from kubeflow.trainer import CustomTrainer, TrainerClient\nclient = TrainerClient()\n"

#: Each is found with 4 in place of N, and not with 0.
COUNTS = [
    "DataLoader(d, 8, True, None, None, N)",
    "from torch.utils.data import DataLoader as L\nL(d, num_workers=N)",
    IMPORT + "options = {'num_workers': N}\nDataLoader(d, **options)",
    IMPORT + "partial(DataLoader, num_workers=N)",
    "JOBS: int = N\nDataLoader(d, num_workers=int(JOBS))",
    "DataLoader(d, num_workers=N if gpu else 0)",
    OPTION.format("N"),
    OPTION.format(0) + "\nif gpu:\n    args.workers = N",
    "jobs = 0\ndef make(jobs):\n    self.jobs = jobs\n    Loader(workers=self.jobs)\nmake(jobs=N)",
    "cfg = {'data': {'jobs': N}}\nDataLoader(d, num_workers=cfg['data']['jobs'])",
    "CIFAR10DataModule(num_workers=N)",
    "TrainingArguments(dataloader_num_workers=N)",
    "tabnet.fit(x, y, batch_size=64, num_workers=N)",
    YOLO + "model.train(data='d.yaml', workers=N)",
    "os.system('python fit.py --epochs 1 --num-workers N --out ' + folder)",
    "import subprocess as s\nn = N\ncommand = ['yolo', 'train', f'workers={n}']\ns.run(command)",
    LIGHTNING + "L.Trainer(devices=N)",
]
FOUND = [
    ("DataLoader(d, num_workers=args.workers)", WORKERS),
    ("DataLoader(d, num_workers=os.cpu_count() // 2)", WORKERS),
    ("for n in (0, 2):\n    DataLoader(d, num_workers=n)", WORKERS),
    ("def make(n=0):\n    DataLoader(d, num_workers=n)", WORKERS),
    ("if debug:\n    args.jobs = 0\nDataLoader(d, num_workers=args.jobs)", WORKERS),
    ("DataLoader(a, num_workers=0)\nDataLoader(b, num_workers=args.num_workers)", WORKERS),
    ("DataLoader(d, **config['loader'])", WORKERS),
    (LIGHTNING + "LightningCLI()", WORKERS),
    ("net.share_memory()", "tensors"),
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
    ("import ray\nif remote:\n    ray.init('ray://head:10001')\nray.get(work)", "Ray"),
    ("numpy.save(f'/dev/shm/{name}.npy', rows)", "a path"),
    ("!tar xf pictures.tar -C /dev/shm", "a path"),
    ("from launcher import tune\ntune(model, nproc_per_node=gpus)", "torchrun"),
    ("subprocess.run(args=['torchrun', '-m', 'fit'])", "torchrun"),
    ("subprocess.Popen(cwd='a', args=('torchrun', '-m', 'fit'))", "torchrun"),
    ("subprocess.call(shlex.split('torchrun -m fit'))", "torchrun"),
    ("subprocess.call('torchrun -m fit'.split())", "torchrun"),
    ("os.system(command='torchrun -m fit')", "torchrun"),
    # A cluster's client, with work of its own
    ("import codeflare_sdk\nDataLoader(d, num_workers=8)", WORKERS),
    (CONNECT + FIT + "ray.remote(fit).remote()\nbatches()", WORKERS),
    (KUBEFLOW + FIT + "fit()\nclient.train(trainer=CustomTrainer(func=fit))", WORKERS),
    (KUBEFLOW + FIT + "threading.Thread(target=fit).start()", WORKERS),
    (REMOTE + "import codeflare_sdk\nray.init()", "Ray"),
    ("import codeflare_sdk, ray\nray.init(num_cpus=2)", "Ray"),
]
QUIET = [
    IMPORT + "DataLoader(d)  # num_workers=4, import ray",
    "image = 'vllm/vllm-openai'\n'''import ray'''",
    "frame.compute(num_workers=4)\nkeras_model.fit(x, workers=4)\nCacheDataset(num_workers=4)",
    "import raytracer, torch.distributions\nfrom . import ray\nray.cast()\nscene.ray.cast()",
    "from vllm import SamplingParams\nSamplingParams()",
    "import torch.distributed as dist\nif world > 1:\n    dist.init_process_group()",
    "print('/dev/shmoo', 'is /dev/shm full?')\n!df -h /dev/shm",
    "tune(model, nproc_per_node=1)",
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
    REMOTE + "ray.init('ray://head:10001')",
    REMOTE + "from codeflare_sdk import Cluster\nray.init(address=Cluster().cluster_uri())",
    "import kubeflow\ndef fit():\n    DataLoader(d, num_workers=2)\nTrainingClient().go(fit)",
    CONNECT + FIT + "from ray.train.torch import TorchTrainer\nTorchTrainer(fit).fit()",
    KUBEFLOW + FIT + "client.train(trainer=CustomTrainer(func=fit))",
    KUBEFLOW + "def main():\n def fit():\n  net.share_memory()\n client.create_job(train_func=fit)",
    KUBEFLOW + "import torch\ndef fit():\n  dist.init_process_group()\nCustomTrainer(func=fit)",
]


@pytest.fixture
def scan(tmp_path):
    def scan(code):
        (tmp_path / "job.py").write_text(code)
        found = FileScan(tmp_path / "job.py").run()
        assert "not valid" not in str(found.gap)
        return found

    return scan


@pytest.mark.parametrize("code", COUNTS)
def test_only_a_count_that_is_plainly_zero_is_left_alone(scan, code):
    assert scan(re.sub(r"\bN\b", "4", code)).uses
    assert not scan(re.sub(r"\bN\b", "0", code)).uses


@pytest.mark.parametrize(("code", "what"), FOUND)
def test_found(scan, code, what):
    found = scan(code)
    assert found.uses[0].startswith(what)
    assert found.activity


@pytest.mark.parametrize("code", QUIET)
def test_quiet(scan, code):
    assert scan(code).uses == ()


def test_each_use_has_a_case():
    names = {rule.use.name for rule in RULES if rule.use not in (CLIENT, LOCAL_RAY)}
    assert [name for name in names if not name.startswith(tuple(what for _, what in FOUND))] == []


def test_the_activity_is_that_of_the_first_use(scan):
    found = scan("net.share_memory()\nDataLoader(d, num_workers=2)\nnet.share_memory()")
    assert [use.partition("(")[2] for use in found.uses] == ["job.py:1)", "job.py:2)"]
    assert found.activity == scan("net.share_memory()").activity
    assert found.activity != scan("DataLoader(d, num_workers=2)").activity


@pytest.mark.parametrize(
    ("command", "what"),
    [
        (("python", "-c", "import torch; DataLoader(d, num_workers=2)"), WORKERS),
        (("sh", "-ec", "run", "import kfp\ndef fit():\n  DataLoader(d, num_workers=2)"), WORKERS),
        (("sh", "-c", 'pip install x && "$0" "$@"', "torchrun", "fit.py"), "torchrun"),
        (("bash", "-lc", "# serve\ncd /app; vllm serve m"), "vLLM"),
        (("python", "in_the_image.py"), None),
        ((), None),
    ],
)
def test_a_compiled_command(command, what):
    found = scan_command(command)
    assert found.gap is None
    assert [use.partition(" (")[0] for use in found.uses] == ([what] if what else [])


def test_a_command_that_cannot_be_read():
    assert scan_command(("python", "-c", "import a; f($0)")).gap.endswith("valid Python")
    assert "100,000" in scan_command(("a" * 100_001,)).gap
