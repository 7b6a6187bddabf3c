"""Trains one of torchvision's models, in bfloat16 and channels-last, with each loader in turn."""

import statistics
from collections.abc import Callable

import torch
import torchvision

from bench.gpu.feeds import LOADERS, images_per_second, no_loader
from bench.gpu.setup import Setup, table

NO_LOADER = "No loader: one batch that stays on the device"


def training_step(setup: Setup) -> Callable[[torch.Tensor, torch.Tensor], None]:
    model = torchvision.models.get_model(setup.model).to(setup.device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9, fused=True)

    def step(images: torch.Tensor, labels: torch.Tensor) -> None:
        with torch.autocast(setup.device, torch.bfloat16, enabled=setup.has_gpu):
            outputs = model(images.to(memory_format=torch.channels_last))
            loss = torch.nn.functional.cross_entropy(outputs, labels % outputs.shape[1])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


def share_of_wait(rate: float, rate_with_no_loader: float) -> float:
    """A GPU works on while the trainer waits for a batch, so timing that call would say too much."""
    return max(1 - rate / rate_with_no_loader, 0)


def run(setup: Setup) -> bool:
    torch.backends.cudnn.benchmark = True
    step, feeds = training_step(setup), {NO_LOADER: no_loader, **LOADERS}
    # A loader lives only for its turn, so that none prefetches in another's.
    rounds = [[images_per_second(feed(setup), step, setup) for feed in feeds.values()] for _ in range(setup.rounds)]
    rates = [statistics.median(each) for each in zip(*rounds, strict=True)]
    rows = [
        [name, f"{rate:,.0f}", f"{share_of_wait(rate, rates[0]):.0%}"] for name, rate in zip(feeds, rates, strict=True)
    ]
    print(f"{setup.model}, batches of {setup.batch_size}, {setup.workers} workers; medians of {setup.rounds} rounds.\n")
    print(table(["Loader", "Images/s", "Waits for data"], rows))
    return True
