"""Checks that includes point down the table of folders in docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'include "mx/(\w+)/')
# A header that has moved leaves one behind, which only outside code includes.
FORWARDING = "IWYU pragma: export"


def read_layers(root: Path) -> dict[str, int]:
    """Returns the row of each folder, from the top."""
    text = (root / "docs/architecture.md").read_text()
    table = text[text.index("| Folder |") :].partition("\n\n")[0]
    return {
        folder: row
        for row, line in enumerate(table.splitlines())
        for folder in re.findall(r"`(\w+)`", line.split("|")[1])
    }


def find_faults(root: Path) -> Iterator[str]:
    layers = read_layers(root)
    for tree in (root / "include/mx", root / "lib"):
        for path in sorted(tree.glob("*/**/*.*")):
            folder, name = path.relative_to(tree).parts[0], path.relative_to(root)
            if folder not in layers:
                yield f"{name}: the table has no folder {folder}"
                continue
            for number, line in enumerate(path.read_text().splitlines(), 1):
                found = INCLUDE.search(line)
                if not found or found[1] == folder or FORWARDING in line:
                    continue
                if layers.get(found[1], 0) <= layers[folder]:
                    yield f"{name}:{number}: {found[1]} is not below {folder}"


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(sys.argv[1]))) or None)
