"""The storage benchmark's table and chart."""

import math
import statistics
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bench.shared.svg import save_svg

Records = list[dict[str, Any]]


def those(records: Records, **wanted: Any) -> Records:
    return [record for record in records if wanted.items() <= record.items()]


def names(records: Records, key: str) -> list[Any]:
    return list(dict.fromkeys(record[key] for record in records))


def median(records: Records, key: str = "rate") -> float:
    return statistics.median(record[key] for record in records) if records else math.nan


def rates(cell: Records) -> dict[str, float]:
    torch = sorted(those(cell, contender="torch"), key=lambda record: record["workers"])
    return {
        **{state: median(those(cell, contender="dlfeed", state=state)) for state in ("cold", "warm", "cached")},
        "torch": median(torch[:1]),
        "torch best": max((record["rate"] for record in torch), default=math.nan),
        "plain": median(those(cell, contender="plain")),
    }


def print_table(records: Records) -> None:
    print("\nSamples a second. PyTorch, at its fewest workers and at its best, and the plain reader are cold.")
    print("`kept` is dlfeed's cold rate as a share of that at the first mount or folder, within each round.")
    print("`fetched` is what the storage gave, for each byte used: cold, and then with a full cache.\n")
    headings = "".join(f"{name:>11}" for name in rates([]))
    print(f"{'':22}{headings}{'workers':>9}{'kept':>7}{'fetched':>13}{'opening':>9}")
    places = names(records, "place")
    for format in names(records, "format"):
        base = those(
            records, format=format, place="0 ms" if "0 ms" in places else places[0], contender="dlfeed", state="cold"
        )
        for place in places:
            cell = those(records, format=format, place=place)
            cold = those(cell, contender="dlfeed", state="cold")
            kept = [{"rate": run["rate"] / median(those(base, round=run["round"]))} for run in cold]
            fetched = [
                median(runs, "bytes_fetched") / median(runs, "bytes_used")
                for runs in (cold, those(cell, state="cached"))
            ]
            best = max(those(cell, contender="torch"), key=lambda record: record["rate"], default={"workers": "-"})
            figures = "".join(f"{rate:11,.0f}" for rate in rates(cell).values())
            ratios = f"{median(kept):7.0%}{fetched[0]:7.2f}{fetched[1]:6.2f}{median(cold, 'opening'):7.2f} s"
            print(f"{format:12}{place:>10}" + f"{figures}{best['workers']:>9}{ratios}".replace("nan", "  -"))


def draw_chart(records: Records, path: Path) -> None:
    fewest = min((record["workers"] for record in those(records, contender="torch")), default=0)
    series = {
        "cached": ("dlfeed, cached", "#7fb2e5"),
        "cold": ("dlfeed, cold", "#1456a0"),
        "torch best": ("PyTorch at its best, cold", "#d9662b"),
        "torch": (f"PyTorch, {fewest} workers, cold", "#f0b48f"),
    }
    formats, places = names(records, "format"), names(records, "place")
    figure = Figure(figsize=(9, 0.6 + 2.7 * math.ceil(len(formats) / 2)), layout="constrained", facecolor="white")
    for number, format in enumerate(formats, 1):
        axes = figure.add_subplot(math.ceil(len(formats) / 2), min(len(formats), 2), number)
        cells = [rates(those(records, format=format, place=place)) for place in places]
        for slot, (key, (label, color)) in enumerate(series.items()):
            axes.bar(
                [i + 0.21 * (slot - 1.5) for i in range(len(places))],
                [cell[key] for cell in cells],
                0.2,
                label=label,
                color=color,
            )
        axes.set_xticks(range(len(places)), places, parse_math=False)
        axes.set(title=format, ylabel="samples a second")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    save_svg(figure, path)
