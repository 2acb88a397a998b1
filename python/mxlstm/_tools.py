"""Runs the command-line tools.

The compiler is always another process, so its LLVM and protobuf never meet the
copies that PyTorch and ONNX Runtime bring.
"""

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
    """Returns text that changes whenever the compiler is built or installed."""
    files = [find("mx-compile")]
    for pattern in "lib/lib*", "lib/mx/devices/*":
        files += sorted(TOOLCHAIN.glob(pattern))
    return repr([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files])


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
            process.kill()
            if shown:
                _show("")


def _show(line: str) -> None:
    print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)


def main() -> NoReturn:
    """Becomes the tool that this process's console script is named after."""
    tool = str(find(Path(sys.argv[0]).name))
    os.execv(tool, [tool, *sys.argv[1:]])
