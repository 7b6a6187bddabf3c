"""torchvision's Faster R-CNN overfits one batch of made-up COCO data, on the CPU: python detection.py"""

import json
import random
import tempfile
from pathlib import Path

import torch
from PIL import Image, ImageDraw
from torch import nn
from torchvision.datasets import CocoDetection, wrap_dataset_for_transforms_v2
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import MultiScaleRoIAlign
from torchvision.transforms import v2

from dlfeed.torch import DataLoader


def write_made_up_coco(folder: Path) -> None:
    """Each image has a red or a green rectangle."""
    rng = random.Random(0)
    images, annotations = [], []
    for number in range(4):
        left, top = rng.randrange(30), rng.randrange(30)
        width, height = rng.randrange(20, 34), rng.randrange(20, 34)
        image = Image.new("RGB", (64, 64), "grey")
        ImageDraw.Draw(image).rectangle((left, top, left + width - 1, top + height - 1), ["red", "lime"][number % 2])
        image.save(folder / f"{number}.jpg")
        images.append({"id": number, "file_name": f"{number}.jpg", "width": 64, "height": 64})
        box = [left, top, width, height]
        annotations.append({"id": number, "image_id": number, "category_id": 1 + number % 2, "bbox": box})
    (folder / "instances.json").write_text(json.dumps({"images": images, "annotations": annotations}))


def small_detector() -> nn.Module:
    layers = [nn.Conv2d(3, 16, 5, 2, 2), nn.ReLU(), nn.Conv2d(16, 32, 5, 2, 2), nn.ReLU(), nn.Conv2d(32, 32, 5, 2, 2)]
    backbone = nn.Sequential(*layers)
    vars(backbone)["out_channels"] = 32
    model: nn.Module = FasterRCNN(
        backbone,
        min_size=64,
        max_size=64,
        rpn_anchor_generator=AnchorGenerator([[16, 32]], [[1.0]]),
        box_roi_pool=MultiScaleRoIAlign(["0"], 3, 1),
        box_head=TwoMLPHead(32 * 3 * 3, 64),
        box_predictor=FastRCNNPredictor(64, 3),
    )
    return model


def main(folder: Path) -> None:
    steps = [v2.ToImage(), v2.RandomZoomOut(128, (1, 1.5)), v2.RandomHorizontalFlip(), v2.SanitizeBoundingBoxes()]
    transforms = v2.Compose([*steps, v2.ToDtype(torch.float32, scale=True)])
    dataset = wrap_dataset_for_transforms_v2(CocoDetection(folder, folder / "instances.json", transforms=transforms))
    with DataLoader(dataset, 4, collate_fn=lambda samples: tuple(zip(*samples, strict=True)), native=True) as loader:
        images, targets = next(iter(loader))

    model = small_detector()
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for step in range(81):
        loss = torch.stack(list(model(images, targets).values())).sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 20 == 0:
            print(f"step {step}: loss {loss.item():.4f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        write_made_up_coco(Path(temporary))
        main(Path(temporary))
