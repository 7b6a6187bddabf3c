"""Checks that each folder includes only what the table of folders in the architecture page allows."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PAGE = "docs/internals/architecture.md"
PUBLIC = "include/dlfeed"


def allowed_folders(page: str) -> dict[str, set[str]]:
    """For each folder of the library, those in its row's last column. All may use themselves and the public API."""
    rows = re.findall(r"^\| `([\w/*]+)/` \|.*\|(.*)\|$", page, re.MULTILINE)
    return {folder: {folder, PUBLIC, *re.findall(r"`([\w/*]+)/`", uses)} for folder, uses in rows}


def folder_of(path: Path) -> str:
    """A folder of the table, or that of one format."""
    is_nested = path.parts[0] in ("src", "include") or (path.parts[0] == "formats" and len(path.parts) > 2)
    return "/".join(path.parts[: 2 if is_nested else 1])


def row_of(folder: str) -> str:
    """All formats share one row."""
    return "formats/*" if folder.startswith("formats/") else folder


def violations(root: Path) -> Iterator[str]:
    allowed = allowed_folders((root / PAGE).read_text())
    files = [path for top in ("include", "src", "formats", "samplers") for path in (root / top).rglob("*.[ch]*")]
    for file in sorted(path.relative_to(root) for path in files):
        folder = folder_of(file)
        if row_of(folder) not in allowed:
            yield f"{file}: {folder}/ has no row in {PAGE}"
            continue
        for name in re.findall(r'^#include "(.*)"', (root / file).read_text(), re.MULTILINE):
            candidates = (Path(base, name) for base in ("include", "src", "."))
            used = next((folder_of(path) for path in candidates if (root / path).exists()), name)
            is_another_format = row_of(used) == row_of(folder) and used != folder
            if row_of(used) not in allowed[row_of(folder)] or is_another_format:
                yield f"{file}: {folder}/ may not include {name}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1])) or 0)
