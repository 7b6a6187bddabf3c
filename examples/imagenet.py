"""Trains a classifier on DATA/train and validates it on DATA/val, as PyTorch's ImageNet example does.

Only the loader's class differs between `--loader dlfeed` and `--loader torch`. Each epoch ends with a checkpoint, from
which a second run goes on.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import torch
import torchvision
from torch import nn
from torchvision import transforms

import dlfeed.torch

LOADERS = {"dlfeed": dlfeed.torch.DataLoader, "torch": torch.utils.data.DataLoader}
Batches = Iterable[list[torch.Tensor]]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--loader", choices=LOADERS, default="dlfeed")
    parser.add_argument("--model", default="resnet18")
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--lr", type=float, default=0.1)
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    parser.add_argument("--overfit", action="store_true", help="train on one batch alone, whose loss must fall")
    return parser.parse_args()


def train(model: nn.Module, optimizer: torch.optim.Optimizer, batches: Batches, device: torch.device) -> float:
    model.train()
    losses = []
    for images, labels in batches:
        images, labels = images.to(device, non_blocking=True), labels.to(device, non_blocking=True)
        loss = nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        losses.append(loss.detach())
    return float(torch.stack(losses).mean())


@torch.inference_mode()
def validate(model: nn.Module, batches: Batches, device: torch.device) -> float:
    model.eval()
    hits = [model(images.to(device)).argmax(1) == labels.to(device) for images, labels in batches]
    return float(torch.cat(hits).float().mean())


def main() -> None:
    options = parse_options()
    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    to_floats = [transforms.ToTensor(), transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    augment = [transforms.RandomResizedCrop(options.size), transforms.RandomHorizontalFlip()]
    centre = [transforms.Resize(options.size * 8 // 7), transforms.CenterCrop(options.size)]
    train_set = torchvision.datasets.ImageFolder(options.data / "train", transforms.Compose(augment + to_floats))
    val_set = torchvision.datasets.ImageFolder(options.data / "val", transforms.Compose(centre + to_floats))

    data_loader, pins = LOADERS[options.loader], device.type == "cuda"
    train_loader = data_loader(
        train_set, options.batch_size, shuffle=True, num_workers=options.workers, pin_memory=pins
    )
    val_loader = data_loader(val_set, options.batch_size, num_workers=options.workers, pin_memory=pins)

    model = torchvision.models.get_model(options.model, num_classes=len(train_set.classes)).to(device)
    optimizer = torch.optim.SGD(model.parameters(), options.lr, momentum=0.9, weight_decay=1e-4)
    if options.overfit:
        batch = next(iter(train_loader))
        for step in range(options.epochs):
            print(f"step {step}: loss {train(model, optimizer, [batch], device):.4f}")
        return

    first_epoch = 0
    if options.checkpoint.exists():
        saved = torch.load(options.checkpoint, map_location=device)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        first_epoch = saved["epoch"] + 1
        torch.manual_seed(first_epoch)  # Either loader takes its seed from this, and must not repeat its first order.
    for epoch in range(first_epoch, options.epochs):
        optimizer.param_groups[0]["lr"] = options.lr * 0.1 ** (epoch // 30)
        loss = train(model, optimizer, train_loader, device)
        print(f"epoch {epoch}: loss {loss:.4f}, accuracy {validate(model, val_loader, device):.3f}")
        unfinished = options.checkpoint.with_suffix(".part")
        torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}, unfinished)
        unfinished.replace(options.checkpoint)


if __name__ == "__main__":
    main()
