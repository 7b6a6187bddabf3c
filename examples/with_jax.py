"""Trains with JAX, and without PyTorch: with_jax.py DATASET

Batches are NumPy arrays, which JAX takes through DLPack with no copy. Their memory is not reused while JAX holds it.
"""

import argparse
import itertools
from typing import Any

import jax
import jax.numpy as jnp

import dlfeed
from dlfeed import transforms as T

SIDE = 32


def loss_of(weights: jax.Array, images: jax.Array, labels: jax.Array, valid: jax.Array) -> jax.Array:
    scores = jax.nn.log_softmax(images.reshape(len(images), -1) @ weights)
    return -jnp.mean(jnp.take_along_axis(scores, labels[:, None], 1)[:, 0], where=valid)


@jax.jit
def step(weights: jax.Array, images: jax.Array, labels: jax.Array, valid: jax.Array) -> Any:
    loss, gradient = jax.value_and_grad(loss_of)(weights, images, labels, valid)
    return weights - 5e-3 * gradient, loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--overfit", action="store_true", help="train on one batch alone, whose loss must fall")
    options = parser.parse_args()

    dataset = dlfeed.open(options.dataset)
    loader = dlfeed.Loader(
        dataset,
        options.batch_size,
        shuffle=True,
        transforms={"image": [T.RandomResizedCrop(SIDE, (0.7, 1)), T.Normalize(0.5, 0.25)], "label": [T.Cast("int32")]},
        # All batches have one shape, so the step is compiled once. `_valid` is false for the rows that pad the last.
        last_batch="pad",
        fields=["image", "label", "_valid"],
    )
    batches = list(itertools.islice(loader, 1)) if options.overfit else loader
    weights = jnp.zeros((3 * SIDE * SIDE, len(dataset.classes)))
    for epoch in range(options.epochs):
        losses = []
        for batch in batches:
            arrays = [jax.device_put(jnp.from_dlpack(array), jax.devices()[0]) for array in batch.values()]
            weights, loss = step(weights, *arrays)
            losses.append(loss)
        print(f"epoch {epoch}: loss {jnp.mean(jnp.array(losses)):.4f}")


if __name__ == "__main__":
    main()
