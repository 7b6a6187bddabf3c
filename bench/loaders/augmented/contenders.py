"""Who runs each recipe."""

from bench.loaders.contenders import DALI_VARIANTS, DLFEED, TORCH_VARIANTS
from bench.shared.contender import Contender, Settings
from bench.shared.layout import IMAGES, LMDB, MANIFEST, PAIRS, REPACKED_PAIRS

DALI_DIFFERENCES = {
    "reference": "erases before Normalize, with simpler draws",
    "simclr": "jitters by one matrix, in place of four steps",
    "segmentation": "pads with the mean",
}


def contenders_of(recipe: str) -> list[Contender]:
    def on(variants: list[Settings], **settings: str) -> list[Settings]:
        return [{"recipe": recipe, **settings, **variant} for variant in variants]

    def of_torch(name: str, images: str, differences: str = "") -> Contender:
        packages, variants = ("torch", "torchvision", "pillow"), on(TORCH_VARIANTS, images=images)
        module, requirements = "bench.loaders.augmented.with_torch", "requirements-torch.txt"
        return Contender(name, module, IMAGES, packages, requirements, variants=variants, differences=differences)

    ours = {DLFEED.name: LMDB, "dlfeed-folder": IMAGES}
    if recipe == "segmentation":
        ours = {DLFEED.name: PAIRS, "dlfeed-folder": MANIFEST, "dlfeed-repacked": REPACKED_PAIRS}
    return [
        *(
            Contender(name, "bench.loaders.augmented.with_dlfeed", data, ("dlfeed",), variants=on([{}]))
            for name, data in ours.items()
        ),
        of_torch("torch-pillow", "pillow", "blurs with boxes" if recipe == "simclr" else ""),
        of_torch("torch-decode", "tensors"),
        Contender(
            "dali",
            "bench.loaders.augmented.with_dali",
            packages=("nvidia-dali-cuda120",),
            requirements="requirements-dali.txt",
            variants=on(DALI_VARIANTS),
            differences=DALI_DIFFERENCES[recipe],
        ),
    ]
