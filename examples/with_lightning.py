"""Trains with Lightning on several ranks: with_lightning.py DATASET --devices 2

Lightning splits the loader among the ranks, sets its epoch, and stores its state in each checkpoint.
"""

import argparse

import lightning
import torch
from torch import nn

import dlfeed
from dlfeed import transforms as T
from dlfeed.torch import DataLoader


class Classifier(lightning.LightningModule):
    def __init__(self, dataset: dlfeed.Dataset, batch_size: int, overfits: bool) -> None:
        super().__init__()
        self.dataset, self.batch_size, self.overfits = dataset, batch_size, overfits
        layers = [nn.Conv2d(3, 16, 5, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(4), nn.Flatten()]
        self.network = nn.Sequential(*layers, nn.Linear(256, len(dataset.classes)))
        self.seen: list[int] = []
        self.losses: list[torch.Tensor] = []

    def train_dataloader(self) -> DataLoader[object]:
        crop = T.Resize((32, 32)) if self.overfits else T.RandomResizedCrop(32)
        steps, fields = [crop, T.Normalize(0.5, 0.25)], ["image", "label", "_index"]
        return DataLoader(self.dataset, self.batch_size, shuffle=not self.overfits, transforms=steps, fields=fields)

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        images, labels, indices = batch
        loss = nn.functional.cross_entropy(self.network(images), labels)
        self.seen += indices.tolist()
        self.losses.append(loss.detach())
        return loss

    def on_train_epoch_end(self) -> None:
        loss = torch.stack(self.losses).mean()
        line = f"rank {self.global_rank}, epoch {self.current_epoch}: loss {loss:.4f}, first samples {self.seen[:12]}\n"
        print(line, end="", flush=True)
        self.seen, self.losses = [], []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), 3e-3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--devices", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--overfit", action="store_true", help="train on one batch alone, whose loss must fall")
    options = parser.parse_args()

    lightning.seed_everything(0)
    trainer = lightning.Trainer(
        strategy="ddp",
        devices=options.devices,
        max_epochs=options.epochs,
        limit_train_batches=1 if options.overfit else None,
        logger=False,
        enable_progress_bar=False,
    )
    trainer.fit(Classifier(dlfeed.open(options.dataset), options.batch_size, options.overfit))


if __name__ == "__main__":
    main()
