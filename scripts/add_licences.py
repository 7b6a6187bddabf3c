"""Copies the notices of all third-party code into an unpacked, repaired wheel: add_licences.py FOLDER"""

import importlib.metadata
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

COMPILED_IN = (
    "nlohmann-json3-dev",
    "libhwy-dev",
    "libprotozero-dev",
    "libdlpack-dev",
    "libcli11-dev",
    "libstb-dev",
    "libsimpleini-dev",
    "libflatbuffers-dev",
    "rapidjson-dev",
    "libboost-dev",
)


def query(*arguments: str) -> str:
    return subprocess.run(["dpkg-query", *arguments], stdout=subprocess.PIPE, text=True, check=False).stdout


def package_of(library: Path) -> str:
    """The name is followed by the architecture, as in libtiff6:amd64."""
    original = re.sub(r"-[0-9a-f]{8}\.", ".", library.name, count=1)
    owners = query("--search", f"*/{sysconfig.get_config_var('MULTIARCH')}/{original}")
    if not owners:
        sys.exit(f"No Debian package owns {original}, so its licence is unknown. Build against the system's libraries.")
    return owners.split(": ")[0]


def add_debian_notice(package: str, notices: Path) -> None:
    name = package.split(":")[0]
    notice = Path("/usr/share/doc", name, "copyright")
    shutil.copyfile(notice, notices / f"{name}.txt")
    # Debian's notices refer to these in place of quoting them.
    for common in Path("/usr/share/common-licenses").iterdir():
        if bytes(common) in notice.read_bytes():
            shutil.copyfile(common, notices / "common-licenses" / common.name)


def add_nanobind_notices(notices: Path) -> None:
    files = {file.name: file for file in importlib.metadata.files("nanobind") or []}
    (notices / "nanobind.txt").write_text(files["LICENSE"].read_text())
    # Its notice comes only as the comment that opens each header.
    (notices / "robin-map.txt").write_text(files["robin_map.h"].read_text().split("*/")[0] + "*/\n")


def main(wheel: Path) -> None:
    (info,) = wheel.glob("*.dist-info")
    notices = info / "licenses" / "third-party"
    (notices / "common-licenses").mkdir(parents=True)

    bundled = {library.name: package_of(library) for library in sorted((wheel / "dlfeed.libs").iterdir())}
    for package in (*bundled.values(), *COMPILED_IN):
        add_debian_notice(package, notices)
    add_nanobind_notices(notices)

    origin = "--showformat=${Package}\t${source:Package}\t${source:Version}\n"
    rows = [f"{name}\t{query('--show', origin, package)}" for name, package in bundled.items()]
    (notices / "index.txt").write_text("file\tpackage\tsource package\tversion\n" + "".join(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
