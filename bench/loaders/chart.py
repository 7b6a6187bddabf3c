"""Draws the README's chart from the file that `bench/run.sh FOLDER --json FILE` writes. It needs matplotlib."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

from bench.shared.svg import save_svg

# A bar shows the fastest of its contenders, so that each peer stands at its best.
OURS = {
    "dlfeed, from LMDB": ["dlfeed"],
    "dlfeed, from files seen before": ["dlfeed-folder"],
    "dlfeed, from files at first sight": ["dlfeed-first-sight"],
}
PEERS = {
    "FFCV": ["ffcv"],
    "DALI, on the CPU": ["dali", "dali-no-antialias"],
    "TurboLoader": ["turboloader", "turboloader-antialias"],
    "SPDL": ["spdl"],
    "PyTorch": ["torch-codec", "torch-decode", "torch-pillow", "torch-usual"],
}


def bars_of(medians: dict[str, float]) -> dict[str, float]:
    """Fastest first. A loader with no result has no bar."""
    rates = {label: [medians[name] for name in names if name in medians] for label, names in (OURS | PEERS).items()}
    bars = {label: max(found) for label, found in rates.items() if found}
    return dict(sorted(bars.items(), key=lambda bar: -bar[1]))


def draw(bars: dict[str, float], cores: int, path: Path) -> None:
    figure = Figure(figsize=(7.5, 0.5 + 0.25 * len(bars)), layout="constrained", facecolor="white")
    axes = figure.add_subplot()
    colors = ["#1456a0" if label in OURS else "#a3a9b1" for label in bars]
    axes.bar_label(axes.barh(list(bars), list(bars.values()), 0.7, color=colors), fmt="{:,.0f}", padding=4)
    axes.set_title(f"Images a second on {cores} cores: decode, crop, flip and normalise", loc="left", fontsize=11)
    axes.set_xticks([])
    axes.margins(x=0.1, y=0.02)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    save_svg(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON file of a run with the default recipe")
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    options = parser.parse_args()
    try:
        run = json.loads(options.results.read_text())
        bars = bars_of({result["name"]: result["median"] for result in run["results"] if not result["error"]})
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{options.results} is not a result of bench/run.sh: {error!r}")
    if not bars:
        parser.error(f"{options.results} has no loader's rate")
    draw(bars, len(run["cpus"]), options.chart)


if __name__ == "__main__":
    main()
