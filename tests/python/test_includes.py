"""The check that holds includes to the table of folders."""

import subprocess
import sys
from pathlib import Path

import pytest
from making import folder_of

SCRIPT = Path(__file__).parents[2] / "scripts" / "check_includes.py"
TABLE = b"""
| `src/core/` | Basics | |
| `src/io/` | Files | `src/core/` |
| `formats/*/` | One format each | `src/io/` |
"""
HEADERS = dict.fromkeys(["src/core/a.h", "src/io/a.h", "formats/tar/a.h", "formats/zip/a.h"], b"")


@pytest.mark.parametrize(
    ("file", "header", "complaint"),
    [
        ("src/io/b.cc", "core/a.h", ""),
        ("formats/tar/b.cc", "formats/tar/a.h", ""),
        ("src/core/b.cc", "io/a.h", "src/core/b.cc: src/core/ may not include io/a.h"),
        ("formats/tar/b.cc", "formats/zip/a.h", "formats/tar/b.cc: formats/tar/ may not include formats/zip/a.h"),
        ("src/new/b.cc", "core/a.h", "src/new/b.cc: src/new/ has no row in docs/internals/architecture.md"),
    ],
)
def test_only_what_the_table_allows_may_be_included(tmp_path, file, header, complaint):
    folder_of(tmp_path, HEADERS | {"docs/internals/architecture.md": TABLE, file: f'#include "{header}"'.encode()})
    result = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True)
    assert (result.stderr.strip(), result.returncode) == (complaint, int(bool(complaint)))
