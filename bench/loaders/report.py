"""The results, as plain data for JSON and as a table."""

from typing import Any

from bench.loaders.contenders import BOUND, DLFEED, DROP_IN, EVAL, EVAL_BY_LIBJPEG, USUAL
from bench.shared.rounds import Entry

Record = dict[str, Any]
PAIRS = [(EVAL.name, EVAL_BY_LIBJPEG.name), (DROP_IN.name, USUAL.name)]
PAIRS += [
    (ours, peer)
    for ours in (DLFEED.name, "dlfeed-folder", "dlfeed-repacked")
    for peer in ("torch-pillow", "torch-decode", "dali")
]


def summarize(entries: list[Entry], sweep: bool) -> Record:
    finished = {(entry.contender.name, entry.workers): entry for entry in entries if not entry.error}
    results = []
    for entry in entries:
        name = entry.contender.name
        result: Record = {"name": name, "workers": entry.workers, "rates": entry.rates, "error": entry.error}
        result |= {"versions": entry.versions, "settings": entry.settings, "differences": entry.contender.differences}
        result["trials"] = [{"settings": t.settings, "rates": t.rates, "error": t.error} for t in entry.trials]
        if not entry.error:
            result["median"] = entry.median
            if bound := finished.get((BOUND.name, entry.workers)):
                result["share_of_bound"] = entry.ratio_to(bound)
            if sweep and (alone := finished.get((name, 1))):
                result["speed_up"] = entry.ratio_to(alone)
        results.append(result)

    summary: Record = {"results": results}
    peers = [entry for entry in finished.values() if entry.contender.is_peer]
    if peers and (dlfeed := finished.get((DLFEED.name, peers[0].workers))):
        fastest = min(peers, key=dlfeed.ratio_to)
        summary |= {"fastest_peer": fastest.contender.name, "dlfeed_to_fastest_peer": dlfeed.ratio_to(fastest)}
    named = {name: entry for (name, _), entry in finished.items()}
    summary["pairs"] = [(a, b, named[a].ratio_to(named[b])) for a, b in PAIRS if a in named and b in named]
    return summary


def print_summary(summary: Record, sweep: bool) -> None:
    results = summary["results"]
    width = max(len(result["name"]) for result in results)
    last_heading = "speed-up" if sweep else "how its work differs"
    print(f"\n{'':{width}}  workers  images/s  {'min to max':>16}  of bound  {last_heading}")
    for result in results:
        line = f"{result['name']:{width}}  {result['workers']:7}  "
        if result["error"]:
            print(f"{line}NO RESULT: {result['error']}")
            continue
        spread = f"{min(result['rates']):,.0f} to {max(result['rates']):,.0f}"
        share = f"{result['share_of_bound']:.2f}x" if "share_of_bound" in result else "-"
        speed_up = f"{result['speed_up']:7.2f}x" if "speed_up" in result else ""
        last = speed_up if sweep else result["differences"]
        print(f"{line}{result['median']:8,.0f}  {spread:>16}  {share:>8}  {last}".rstrip())

    print("\nRates are medians of the rounds; ratios are medians of the ratios within each round.")
    if "fastest_peer" in summary:
        print(f"dlfeed runs at {summary['dlfeed_to_fastest_peer']:.2f}x the fastest peer, {summary['fastest_peer']}.")
    for name, other, ratio in summary["pairs"]:
        print(f"{name} runs at {ratio:.2f}x {other}.")
    if not sweep:
        print()
        for result in results:
            if result["versions"]:
                versions = ", ".join(f"{package} {version}" for package, version in result["versions"].items())
                settings = "".join(f"; {key}={value}" for key, value in result["settings"].items())
                print(f"{result['name']:{width}}  {versions}{settings}")
