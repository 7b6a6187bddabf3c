"""A small language model on two packed sources, mixed 3 to 1: python language_model.py"""

import numpy as np
import torch
from torch import nn

import dlfeed
from dlfeed.torch import DataLoader

VOCABULARY, LENGTH, END = 32, 64, 0


def made_up_documents(first: int, last: int) -> dlfeed.Dataset:
    """Each counts upwards, round and round. Yours might be `dlfeed.open("corpus.idx", ["tokens"])`."""
    starts_and_lengths = np.random.default_rng(first).integers(4, 50, (1000, 2))
    return dlfeed.from_table({"tokens": [first + np.arange(a, a + n) % (last - first) for a, n in starts_and_lengths]})


def main() -> None:
    sources = [made_up_documents(1, 16), made_up_documents(16, VOCABULARY)]
    packed = [dlfeed.pack(source, "tokens", LENGTH + 1, separator=END, split=False) for source in sources]
    loader = DataLoader(dlfeed.concat(packed), 16, sampler=dlfeed.MixtureSampler(packed, [3, 1]))

    embed, place, head = nn.Embedding(VOCABULARY, 32), nn.Embedding(LENGTH + 1, 32), nn.Linear(32, VOCABULARY)
    optimizer = torch.optim.Adam(nn.ModuleList([embed, place, head]).parameters(), 2e-2)
    for step, (tokens, segments, positions) in enumerate(loader):
        # A token sees those before it in its own document, and the next token of another is no target.
        visible = (segments[:, :, None] == segments[:, None, :]).tril()
        targets = tokens[:, 1:].masked_fill((segments[:, 1:] != segments[:, :-1]) | (segments[:, 1:] == 0), -100)
        hidden = embed(tokens) + 0.1 * place(positions)
        hidden = hidden + nn.functional.scaled_dot_product_attention(hidden, hidden, hidden, visible)
        loss = nn.functional.cross_entropy(head(hidden)[:, :-1].transpose(1, 2), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
