"""The check that includes point down the table of folders."""

import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "utils/check_layers.py"


def test_includes_that_do_not_point_down_are_named(tmp_path):
    files = {
        "docs/architecture.md": "| Folder |\n|---|\n| `Top` |\n| `Left`, `Right` |\n",
        "lib/Top/Good.cpp": '#include "mx/Left/A.h"\n#include "mx/Top/B.h"\n',
        "lib/Left/Bad.cpp": '#include "mx/Top/B.h"\n#include "mx/Right/C.h"\n',
        "lib/New/Unlisted.cpp": "",
        "include/mx/Left/Old.h": '#include "mx/Top/B.h" // IWYU pragma: export\n',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    done = subprocess.run(
        [sys.executable, SCRIPT, tmp_path], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "lib/Left/Bad.cpp:1: Top is not below Left",
        "lib/Left/Bad.cpp:2: Right is not below Left",
        "lib/New/Unlisted.cpp: the table has no folder New",
    ]
