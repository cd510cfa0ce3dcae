"""Train a tiny classifier. Each batch is 74 MiB, so a container's 64 MiB of /dev/shm fails it."""

import json
from pathlib import Path

import torch
from torch.utils.data import DataLoader, Dataset


class Images(Dataset):
    def __init__(self, labels: list[int]) -> None:
        self.labels = labels

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        label = self.labels[index]
        # With a plain int as the label, a full /dev/shm can hang the loader instead of failing it.
        return torch.full((3, 224, 224), label - 0.5), torch.tensor(label)


if __name__ == "__main__":
    labels = json.loads(Path("labels.json").read_text())
    model = torch.nn.Linear(3, 2)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    for images, targets in DataLoader(Images(labels), batch_size=128, num_workers=2):
        loss = torch.nn.functional.cross_entropy(model(images.mean(dim=(2, 3))), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    Path("metrics.json").write_text(json.dumps({"loss": loss.item()}))
    print(f"trained: loss {loss.item():.3f}")
