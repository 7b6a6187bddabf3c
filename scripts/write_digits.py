"""Writes the handwritten digits that scikit-learn ships as PNG files, in FOLDER/train and FOLDER/val.

They are the test set of E. Alpaydin and C. Kaynak's "Optical Recognition of Handwritten Digits", from the UCI
repository.
"""

import sys
from pathlib import Path

from PIL import Image
from sklearn.datasets import load_digits


def write_digits(folder: Path) -> None:
    digits = load_digits()
    for index, (levels, label) in enumerate(zip(digits.images, digits.target, strict=True)):
        path = folder / ("val" if index % 4 == 0 else "train") / str(label) / f"{index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((levels * 15).astype("uint8")).save(path)


if __name__ == "__main__":
    write_digits(Path(sys.argv[1]))
