"""`python -m dlfeed.torch SCRIPT`."""

import json
import subprocess
import sys

from making import encode, folder_of, photo, torchrun

SCRIPT = """
import hashlib, sys, torch
from PIL import Image, ImageFilter
from torch.utils.data import DataLoader
from torchvision import transforms as tv
from torchvision.datasets import ImageFolder
import neighbour

class Counting(DataLoader):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.epoch, self.device, self.native = "its own", "its own", "its own"

def blur(image):
    return image.filter(ImageFilter.BLUR)

def train(*_):
    torch.manual_seed(0)
    steps = tv.Compose([tv.RandomResizedCrop(32), blur, tv.ToTensor()])
    photos = DataLoader(ImageFolder("photos", steps), 2, shuffle=True, num_workers=1, persistent_workers=True)
    batches = [images for _ in range(2) for images, _ in photos] + list(Counting(range(5), shuffle=True))
    print(hashlib.sha256(b"".join(batch.numpy().tobytes() for batch in batches)).hexdigest(), flush=True)
    print(type(photos).__module__, hasattr(photos, "state_dict"), sorted(vars(photos)), sys.argv[1:], flush=True)

if __name__ == "__main__":
    if "--spawn" in sys.argv:
        torch.multiprocessing.spawn(train)
    else:
        train()
    sys.exit(3)
"""
REPORT = [
    "loader 1 (ImageFolder, 1 workers): 8 samples, 6 images deferred; not deferred: 2 (PNG); "
    "finished by Pillow: 6 (filter).",
    "loader 2 (range, 0 workers): 5 samples, 0 images deferred; "
    "it decodes no image file through Pillow, OpenCV or torchvision.",
]


def write_script(folder, text=SCRIPT):
    photos = {f"photos/a/{number}.jpg": encode(photo(99, 88, number), "JPEG") for number in range(3)}
    folder_of(
        folder,
        photos
        | {"photos/b/0.png": encode(photo(50, 50), "PNG"), "code/neighbour.py": b"", "code/train.py": text.encode()},
    )


def run(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=300)


def test_a_script_gives_the_same_output_and_status_and_then_a_report(tmp_path):
    write_script(tmp_path)
    arguments = ["code/train.py", "-h", "--", "x"]
    plain, launched = run(tmp_path, *arguments), run(tmp_path, "-m", "dlfeed.torch", *arguments)
    assert (launched.returncode, launched.stdout) == (3, plain.stdout)
    assert launched.stderr.splitlines() == [f"dlfeed: {line}" for line in REPORT]


def test_a_rank_that_the_script_spawns_takes_the_exact_path_too(tmp_path):
    write_script(tmp_path, SCRIPT.replace("persistent_workers=True", 'multiprocessing_context="fork"'))
    assert run(tmp_path, "-m", "dlfeed.torch", "code/train.py", "--spawn").stderr.splitlines() == [
        f"dlfeed: {line}" for line in REPORT
    ]


def test_a_missing_script_is_wrong_usage(tmp_path):
    result = run(tmp_path, "-m", "dlfeed.torch", "nothing.py")
    assert (result.returncode, "there is no script 'nothing.py'" in result.stderr) == (2, True)


UNDER_FRAMEWORKS = """
import json, os, accelerate, lightning, torch, torch.distributed
from torch.utils.data import DataLoader
from torchvision import transforms as tv
from torchvision.datasets import ImageFolder

rank = int(os.environ["RANK"])
torch.distributed.init_process_group("gloo", os.environ["INIT_METHOD"], rank=rank, world_size=2)
dataset = ImageFolder("photos", tv.Compose([tv.Resize((1, 1)), tv.PILToTensor()]))
fabric = lightning.Fabric(accelerator="cpu", strategy="ddp", devices=2)
fabric.launch()
loaders = [fabric.setup_dataloaders(DataLoader(dataset)), accelerate.Accelerator(cpu=True).prepare(DataLoader(dataset))]
seen = [[images.flatten().tolist() for images, _ in loader] for loader in loaders]
json.dump([seen, [dataset[index][0].flatten().tolist() for index in (rank, rank + 2)]], open(f"{rank}.json", "w"))
"""


def test_under_torchrun_frameworks_split_the_loaders_as_pytorchs(tmp_path, capfd):
    write_script(tmp_path, UNDER_FRAMEWORKS)
    with torchrun(2, tmp_path, "-m", "dlfeed.torch", "code/train.py") as job:
        job.communicate(timeout=300)
    assert job.returncode == 0
    for rank in range(2):
        seen, share = json.loads((tmp_path / f"{rank}.json").read_text())
        assert seen == [share, share]
    lines = sorted(
        line.partition(" (")[0] for line in capfd.readouterr().err.splitlines() if line.startswith("dlfeed:")
    )
    assert lines == [f"dlfeed: rank {rank}, loader {number}" for rank in range(2) for number in (1, 2)]
