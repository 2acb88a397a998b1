"""Runs the command-line tools.

The compiler is always another process, so its LLVM and protobuf never meet the
copies that PyTorch and ONNX Runtime bring.
"""

import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ._errors import CompileError

#: The folder of `bin/`, `lib/` and `include/`.
TOOLCHAIN = Path(os.path.abspath(__file__)).parent / "toolchain"

_PROGRESS_SECONDS = 1.0


def find(tool: str) -> Path:
    path = TOOLCHAIN / "bin" / tool
    if not path.exists():
        raise CompileError(
            f"this installation has no {tool}, and only runs compiled models; "
            "pass a library that mx-compile wrote, or install mxlstm in place of "
            "mxlstm-runtime"
        )
    return path


def identify() -> str:
    """Returns text that changes with the compiler, and not when it is copied."""
    files = [find("mx-compile"), TOOLCHAIN / "lib" / "libMx.so"]
    files += sorted(TOOLCHAIN.glob("lib/mx/devices/*"))
    files += sorted(TOOLCHAIN.glob("lib/lib[ML]L*"))
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            # A binary's build ID, a hash of the rest, is near its start.
            digest.update(file.read(-1 if path.suffix in (".json", ".a") else 4096))
    return digest.hexdigest()


def run(tool: str, arguments: Sequence[str], label: str) -> tuple[int, str]:
    """Returns a tool's status and messages, and shows progress on a terminal."""
    start, shown = time.monotonic(), False
    with subprocess.Popen(
        [find(tool), *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        try:
            while True:
                try:
                    messages, _ = process.communicate(timeout=_PROGRESS_SECONDS)
                    return process.returncode, messages
                except subprocess.TimeoutExpired:
                    if sys.stderr and sys.stderr.isatty():
                        shown = True
                        _show(f"Compiling {label}: {time.monotonic() - start:.0f} s")
        finally:
            # This lets it remove its temporary files.
            process.terminate()
            if shown:
                _show("")


def _show(line: str) -> None:
    print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)


def main() -> NoReturn:
    """Becomes the tool that this process's console script is named after."""
    tool = str(find(Path(sys.argv[0]).name))
    os.execv(tool, [tool, *sys.argv[1:]])
