"""A policy that learns its next four actions from its last two observations: python imitation.py"""

import tempfile
from pathlib import Path

import h5py
import numpy as np
import torch
from torch import nn

import dlfeed
from dlfeed import transforms as T
from dlfeed.torch import DataLoader


def write_made_up_episodes(path: Path) -> None:
    """In robomimic's layout. In each, a point goes round a circle."""
    rng = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        for number in range(40):
            angles = rng.uniform(0, 7) + rng.choice([-0.5, 0.5]) * np.arange(rng.integers(30, 60))
            points = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
            file[f"data/demo_{number}/obs/position"] = 100 + 50 * points[:-1]
            file[f"data/demo_{number}/actions"] = np.diff(points, axis=0)


def main(path: Path) -> None:
    steps = dlfeed.open(path, {"obs": "data/*/obs/position", "action": "data/*/actions"})
    windows = dlfeed.windows(steps, 4, stride=1, offsets={"obs": [-1, 0]}, edge="repeat")
    loader = DataLoader(windows, 64, shuffle=True, transforms={"obs": T.Standardize(100, 50)}, as_dict=True)

    policy = nn.Sequential(nn.Flatten(), nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 8), nn.Unflatten(1, (4, 2)))
    optimizer = torch.optim.Adam(policy.parameters(), 5e-3)
    for epoch in range(6):
        losses = []
        for batch in loader:
            # The repeated actions after an episode's end do not count.
            loss = (policy(batch["obs"]) - batch["action"])[batch["action_valid"]].square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        print(f"epoch {epoch}: loss {np.mean(losses):.4f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_made_up_episodes(Path(folder, "demos.h5"))
        main(Path(folder, "demos.h5"))
