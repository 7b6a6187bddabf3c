"""A graph network that tells rings from stars: python graphs.py"""

import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

import dlfeed
from dlfeed.torch import DataLoader


def write_made_up_graphs(path: Path) -> None:
    rng = np.random.default_rng(0)
    with dlfeed.Writer(path) as writer:
        for is_star in rng.integers(0, 2, 512):
            nodes = np.arange(rng.integers(5, 15))
            edges = np.stack([nodes, 0 * nodes if is_star else np.roll(nodes, 1)])
            writer.write({"x": rng.normal(1, 0.1, (len(nodes), 4)).astype(np.float32), "edges": edges, "y": is_star})


def main(path: Path) -> None:
    loader = DataLoader(
        dlfeed.open(path), 32, shuffle=True, ragged=["x", "edges"], indexes={"edges": "x"}, as_dict=True
    )

    update, head = nn.Sequential(nn.Linear(4, 16), nn.Tanh()), nn.Linear(16, 2)
    optimizer = torch.optim.Adam([*update.parameters(), *head.parameters()], 2e-2)
    for epoch in range(5):
        for batch in loader:
            x, (sources, targets), sizes = batch["x"], batch["edges"], batch["x_offsets"].diff()
            hidden = update(torch.zeros_like(x).index_add(0, targets, x[sources]))
            pooled = torch.segment_reduce(hidden, "mean", lengths=sizes)
            loss = nn.functional.cross_entropy(head(pooled), batch["y"])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.4f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_made_up_graphs(Path(folder, "graphs.lmdb"))
        main(Path(folder, "graphs.lmdb"))
