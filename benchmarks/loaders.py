"""PyTorch data loaders whose training step and length are set by environment variables."""

import textwrap
from pathlib import Path

import nbformat

# Reading a batch takes 0.3 s, so the queue is empty with no step and full with a slow one.
_PRELUDE = """
import os, time, torch
from torch.utils.data import DataLoader

class Images(torch.utils.data.Dataset):
    def __init__(self, batches, batch, side=224):
        self.count, self.batch, self.side = batches * batch, batch, side
    def __len__(self):
        return self.count
    def __getitem__(self, index):
        if index % self.batch == 0:
            time.sleep(0.3)
        return torch.zeros(3, self.side, self.side)

def images(batches, batch, **options):
    return DataLoader(Images(batches, batch), batch, **options)

def pad(clips):
    length = 160 + hash(time.time()) % 64
    return {"pixels": torch.stack([clip[:, :length] for clip in clips]), "length": length}

def train(loader):
    for index, batch in enumerate(loader):
        time.sleep(float(os.environ.get("STEP", 0)))
        if index == len(loader) // 3:
            time.sleep(float(os.environ.get("STALL", 0)))

epochs = range(int(os.environ.get("EPOCHS", 1)))
"""
_EPOCHS = {
    "batch 32, 2 workers": "train(images(16, 32, num_workers=2))",
    "batch 32, 4 workers, prefetch 4": "train(images(32, 32, num_workers=4, prefetch_factor=4))",
    "batch 128, 1 worker, prefetch 1": "train(images(8, 128, num_workers=1, prefetch_factor=1))",
    "batch 16, 2 workers, prefetch 8": "train(images(30, 16, num_workers=2, prefetch_factor=8))",
    "training, then a larger validation loader": (
        "train(images(10, 32, num_workers=2))\n"
        "train(images(20, 24, num_workers=2, prefetch_factor=5))"
    ),
    "`batch_size=None`, which hangs when short": (
        "train(DataLoader(Images(16, 1, 1400), None, num_workers=2))"
    ),
    "dictionaries of varying length": "train(images(20, 32, num_workers=3, collate_fn=pad))",
    "spawned workers": "train(images(16, 40, num_workers=2, multiprocessing_context='spawn'))",
}


def write_loaders(folder: Path) -> dict[str, Path]:
    """Write each loader as a file, and return the files by name."""
    paths = {}
    for index, (name, epoch) in enumerate(_EPOCHS.items()):
        paths[name] = folder / f"loader{index}.py"
        loop = f"if __name__ == '__main__':\n  for _ in epochs:\n{textwrap.indent(epoch, '    ')}"
        paths[name].write_text(f"{_PRELUDE}\n{loop}\n")
    sources = [_PRELUDE, "for _ in epochs: train(images(16, 48, num_workers=2))"]
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    notebook = folder / "loader.ipynb"
    paths["a notebook, batch 48, 2 workers"] = notebook
    nbformat.write(nbformat.v4.new_notebook(cells=cells), notebook)
    return paths
