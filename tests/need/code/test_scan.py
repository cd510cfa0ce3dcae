import json

import pytest

from elyra_shm.need.code.scan import shm_uses

WORKERS = ("data loader workers",)
IMPORT = "from torch.utils.data import DataLoader\n"


@pytest.mark.parametrize(
    ("code", "uses"),
    [
        (IMPORT + "DataLoader(d, num_workers=4)", WORKERS),
        (IMPORT + "DataLoader(d, 8, True, None, None, 2)", WORKERS),
        (IMPORT + "DataLoader(d, num_workers=args.workers)", WORKERS),
        (IMPORT + "options = {'num_workers': 1}\nDataLoader(d, **options)", WORKERS),
        ("from torch.utils.data import DataLoader as L\nL(d, num_workers=2)", WORKERS),
        ("import torch.utils.data as tud\ntud.DataLoader(d, num_workers=2)", WORKERS),
        ("TrainingArguments(dataloader_num_workers=2)", WORKERS),
        ("import torch as t\nt.distributed.init_process_group()", ("torch.distributed",)),
        ("from torch import distributed as dist", ("torch.distributed",)),
        ("from multiprocessing import shared_memory", ("multiprocessing.shared_memory",)),
        ("import ray.train\nfrom vllm import LLM", ("Ray", "vLLM")),
        (IMPORT + "DataLoader(d, num_workers=0)", ()),
        (IMPORT + "WORKERS = 0\nDataLoader(d, num_workers=WORKERS)", ()),
        (IMPORT + "DataLoader(d)  # num_workers=4, import ray", ()),
        ("image = 'vllm/vllm-openai'\n'''import ray'''", ()),
        ("frame.compute(num_workers=4)", ()),
        ("import raytracer, torch.distributions\nfrom . import ray\nvllm.x = 1", ()),
        ("def broken(:\n", ()),
    ],
)
def test_script(tmp_path, code, uses):
    (tmp_path / "job.py").write_text(code)
    assert shm_uses(tmp_path / "job.py") == uses


@pytest.mark.parametrize(
    ("cell", "uses"),
    [
        ("%%time\nL(d, num_workers=2)", WORKERS),
        ("%time x = L(d, num_workers=2)", WORKERS),
        ("!pip install x\nif True:\n    %cd y\n    files = !ls\n    L(d, num_workers=2)", WORKERS),
        ("pip install torch\r\nL?\r\nL(d, num_workers=2)", WORKERS),
        ("%%bash\nimport ray", ()),
        ("!pip install ray vllm", ()),
    ],
)
def test_notebook(tmp_path, cell, uses):
    sources = [
        "from torch.utils.data import DataLoader as L",
        "not ( python",
        cell.splitlines(True),
    ]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    cells.append({"cell_type": "markdown", "source": "import vllm"})
    (tmp_path / "job.ipynb").write_text(json.dumps({"cells": cells}), encoding="utf-8-sig")
    assert shm_uses(tmp_path / "job.ipynb") == uses


def test_the_code_is_not_run_and_may_be_latin_1(tmp_path):
    code = f"# größe\nopen({str(tmp_path / 'ran')!r}, 'w')\nimport ray"
    (tmp_path / "job.py").write_text(code, encoding="latin-1")
    assert shm_uses(tmp_path / "job.py") == ("Ray",)
    assert not (tmp_path / "ran").exists()


def test_a_link_out_of_the_root_is_not_read(tmp_path):
    (tmp_path / "outside.py").write_text("import ray")
    (root := tmp_path / "root").mkdir()
    (root / "job.py").symlink_to(tmp_path / "outside.py")
    assert shm_uses(root / "job.py") == ("Ray",)
    assert shm_uses(root / "job.py", root) == ()
