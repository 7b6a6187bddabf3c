"""Copies the notices of all third-party code into an unpacked, repaired wheel, and refuses a library under the GPL:

add_licences.py WHEEL_FOLDER CONDA_PREFIX FOLDER_OF_MORE_NOTICES
"""

import importlib.metadata
import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

# libstdc++ is linked in too, but under the GCC Runtime Library Exception, which asks for no notice.
COMPILED_IN = (
    "cli11",
    "dlpack",
    "flatbuffers",
    "fmt",
    "libarchive",
    "libboost-headers",
    "libhwy",
    "nlohmann_json",
    "rapidjson",
)

# What conda records of an installed package.
Package = dict[str, Any]


def package_of(library: Path, packages: list[Package]) -> Package:
    original = "lib/" + re.sub(r"-[0-9a-f]{8}\.", ".", library.name, count=1)
    for package in packages:
        if original in package["files"]:
            return package
    sys.exit(f"No package of the environment has {original}, so its licence is unknown.")


def add_conda_notices(package: Package, notices: Path) -> None:
    shutil.copytree(
        Path(package["extracted_package_dir"], "info/licenses"), notices / package["name"], dirs_exist_ok=True
    )


def add_nanobind_notices(notices: Path) -> None:
    files = {file.name: file for file in importlib.metadata.files("nanobind") or []}
    (notices / "nanobind.txt").write_text(files["LICENSE"].read_text())
    # Its notice comes only as the comment that opens each header.
    (notices / "robin-map.txt").write_text(files["robin_map.h"].read_text().split("*/")[0] + "*/\n")


def main(wheel: Path, prefix: Path, more_notices: Path) -> None:
    (info,) = wheel.glob("*.dist-info")
    notices = info / "licenses" / "third-party"
    shutil.copytree(more_notices, notices)
    add_nanobind_notices(notices)

    packages = [json.loads(path.read_text()) for path in (prefix / "conda-meta").glob("*.json")]
    bundled = {library.name: package_of(library, packages) for library in sorted((wheel / "dlfeed.libs").iterdir())}
    if under_gpl := [name for name, package in bundled.items() if re.search(r"(?<!L)GPL", package["license"])]:
        sys.exit(f"The wheel may carry no library under the GPL, but has {', '.join(under_gpl)}.")
    for package in [*bundled.values(), *(each for each in packages if each["name"] in COMPILED_IN)]:
        add_conda_notices(package, notices)

    columns = ("name", "version", "build", "license")
    rows = [("file", *columns), *((name, *(each[key] for key in columns)) for name, each in bundled.items())]
    (notices / "index.txt").write_text("".join("\t".join(row) + "\n" for row in rows))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
