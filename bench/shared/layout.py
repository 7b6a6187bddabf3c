"""Where the benchmarks find their programs and keep their files."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Made by scripts/install.sh.
DLFEED_VENV = ROOT / "build/venv"
PROGRAMS = ROOT / "build/python/bench"

WORK = ROOT / "build/bench"
PEERS_VENV = WORK / "peers"
LOGS = WORK / "logs"
DATA = WORK / "data"
IMAGES = DATA / "images"
LMDB = DATA / "images.lmdb"
MASKS = DATA / "masks"
MANIFEST = DATA / "pairs.csv"
PAIRS = DATA / "pairs.lmdb"
REPACKED_PAIRS = DATA / "repacked-pairs.lmdb"
