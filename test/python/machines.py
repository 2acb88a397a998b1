"""Runs a compiled model on each machine that mx compiles for, most of them emulated.

Inputs/run_model.c and run_model.mjs read calls from a file, in words of 64 bits. A
call is a verb and a counted list of named tensors, and a result is a counted list
of tensors. A tensor is its type, rank, sizes and elements.
"""

import io
import math
import os
import platform
import shutil
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from onnx import helper
from support import ROOT, run_command, run_tool

needs_emulators = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="the cross libraries are for x86-64 hosts"
)

INPUTS = Path(__file__).parent / "Inputs"
FIRMWARE = ROOT / "examples" / "microcontroller"
ARM_ROOT = Path("/usr/aarch64-linux-gnu")
OLD_ROOT = ROOT / ".venv/glibc-2.28/x86_64-conda-linux-gnu/sysroot"
WINE = {"WINEPREFIX": str(ROOT / "build" / "wine"), "WINEDEBUG": "-all"}
RUN, FLUSH, SAVE, RESTORE, FEATURES = range(5)


class Machine(NamedTuple):
    #: What mx-compile is given, and the file that it writes.
    flags: Sequence[str]
    library: str
    #: The command that builds run.exe, and the one that runs it.
    compiler: Sequence
    launcher: Sequence
    has_threads: bool = True


def on_x86(target, *emulator):
    flags = [f"--target={target}"]
    return Machine(flags, "model.so", ["clang-22"], [*emulator, "./run.exe"])


def on_arm(target, processor):
    compiler = ["clang-22", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib"]
    compiler += [f"-isystem{ARM_ROOT}/include", ARM_ROOT / "lib/Scrt1.o"]
    compiler += [ARM_ROOT / "lib/libc.so.6"]
    launcher = ["qemu-aarch64", "-cpu", processor, "-L", ARM_ROOT, "./run.exe"]
    return Machine([f"--target={target}"], "model.so", compiler, launcher)


def on_old_linux(library, *links):
    compiler = ["clang-22", f"--sysroot={OLD_ROOT}", "-fuse-ld=lld", *links]
    compiler += ["-nostartfiles", "-no-pie", "-nodefaultlibs", "-lc"]
    compiler += [OLD_ROOT / f"usr/lib64/crt{part}.o" for part in "1in"]
    loader = [OLD_ROOT / "lib64/ld-2.28.so", "--library-path", OLD_ROOT / "lib64"]
    return Machine([], library, compiler, [*loader, "./run.exe"])


def on_windows(library):
    compiler = ["x86_64-w64-mingw32-gcc"]
    return Machine(["--os=windows"], library, compiler, ["wine", "run.exe"])


def on_board(target, board, flash, ram):
    compiler = ["arm-none-eabi-gcc", f"-mcpu={target}", "-mfloat-abi=hard", "-O2"]
    compiler += ["--specs=rdimon.specs", "-nostartfiles"]
    compiler += ["-Wl,--fatal-warnings,--gc-sections,-znoexecstack"]
    compiler += [f"-Wl,--defsym=FLASH_START={flash:#x},--defsym=RAM_START={ram:#x}"]
    compiler += ["-Wl,--defsym=RAM_BYTES=16M", f"-T{FIRMWARE / 'board.ld'}"]
    compiler += [FIRMWARE / "startup.c"]
    launcher = ["qemu-system-arm", "-M", board, "-display", "none", "-semihosting"]
    launcher += ["-kernel", "run.exe"]
    return Machine([f"--target={target}"], "model.a", compiler, launcher, False)


#: An emulator plays the least processor that its target is for.
MACHINES = {
    "host": on_x86("host"),
    "sse2": on_x86("sse2", "qemu-x86_64", "-cpu", "qemu64"),
    "avx2": on_x86("avx2", "qemu-x86_64", "-cpu", "Haswell"),
    "neon": on_arm("neon", "cortex-a53"),
    "neon-dot": on_arm("neon-dot", "cortex-a76"),
    "glibc-2.28": on_old_linux("model.so"),
    "glibc-2.28-static": on_old_linux("model.a", "-lm", "-lpthread"),
    "windows": on_windows("model.dll"),
    "windows-static": on_windows("model.lib"),
    "wasm32": Machine(
        ["--target=wasm32"], "model.wasm", [], ["node", "run.mjs"], False
    ),
    "cortex-m4": on_board("cortex-m4", "mps2-an386", 0, 0x21000000),
    "cortex-m7": on_board("cortex-m7", "mps2-an500", 0, 0x60000000),
    "cortex-m33": on_board("cortex-m33", "mps2-an505", 0x10000000, 0x80000000),
}


def is_native(target):
    return target in Path("/proc/cpuinfo").read_text().split()


def build(machine, folder, model, *flags):
    """Compiles a model's bytes or file and a program over it. Returns the remarks."""
    if not isinstance(model, Path):
        (folder / "model.onnx").write_bytes(model)
        model = folder / "model.onnx"
    library = folder / machine.library
    done = run_tool("mx-compile", model, "-o", library, *machine.flags, *flags)
    if not machine.compiler:
        shutil.copy(INPUTS / "run_model.mjs", folder / "run.mjs")
        return done.stderr
    links = {".a": [library, "-lm"], ".dll": [f"{library}.lib"]}
    sources = [INPUTS / "run_model.c", *links.get(library.suffix, [library])]
    run_command(*machine.compiler, f"-I{folder}", *sources, "-o", folder / "run.exe")
    return done.stderr


def encode(call):
    verb, feed = call if isinstance(call, tuple) else (RUN, call)
    named = feed.items() if isinstance(feed, Mapping) else [("", x) for x in feed]
    data = struct.pack("<2q", verb, len(feed))
    for name, x in named:
        words = [helper.np_dtype_to_tensor_dtype(x.dtype), x.ndim, *x.shape]
        data += struct.pack("<q", len(name.encode())) + name.encode()
        data += np.int64(words).tobytes() + x.tobytes()
    return data


def decode(file):
    def read(count=1):
        return struct.unpack(f"<{count}q", file.read(8 * count))

    for _ in range(*read()):
        code, rank = read(2)
        dtype, shape = helper.tensor_dtype_to_np_dtype(code), read(rank)
        data = file.read(math.prod(shape) * dtype.itemsize)
        yield np.frombuffer(data, dtype).reshape(shape)


def run(machine, folder, calls):
    """Returns the outputs of each call, which is a feed or a verb with its feed."""
    (folder / "calls.bin").write_bytes(b"".join(map(encode, calls)))
    run_command(*machine.launcher, cwd=folder, env=os.environ | WINE, timeout=900)
    file = io.BytesIO((folder / "results.bin").read_bytes())
    return [list(decode(file)) for _ in calls]


def compute(machine, folder, model, calls, *flags):
    build(machine, folder, model, *flags)
    return run(machine, folder, calls)
