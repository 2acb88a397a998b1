"""Runs C programs over compiled models on emulated processors."""

import platform
import subprocess
from pathlib import Path

import pytest
from support import run_command

needs_emulators = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="the cross libraries are for x86-64 hosts"
)

ARM_ROOT = Path("/usr/aarch64-linux-gnu")
ARM_FLAGS = [
    "--target=aarch64-linux-gnu",
    "-fuse-ld=lld",
    "-nostdlib",
    f"-isystem{ARM_ROOT}/include",
    *(ARM_ROOT / "lib" / name for name in ["Scrt1.o", "libc.so.6"]),
]
#: The least processor that each target is for, and clang's flags for it.
MACHINES = {
    "host": ([], []),
    "sse2": (["qemu-x86_64", "-cpu", "qemu64"], []),
    "avx2": (["qemu-x86_64", "-cpu", "Haswell"], []),
    "neon": (["qemu-aarch64", "-cpu", "cortex-a53", "-L", ARM_ROOT], ARM_FLAGS),
    "neon-dot": (["qemu-aarch64", "-cpu", "cortex-a76", "-L", ARM_ROOT], ARM_FLAGS),
}


def is_native(target):
    return target in Path("/proc/cpuinfo").read_text().split()


def run_program(target, main, library, data, emulates=True):
    """Links a program of Inputs with a library, and returns what it writes."""
    emulator, flags = MACHINES[target]
    emulator = emulator if emulates else []
    source, program = Path(__file__).parent / "Inputs" / main, library.with_name("run")
    flags = [*flags, f"-I{library.parent}"]
    run_command("clang-22", *flags, source, library, "-o", program)
    return subprocess.check_output([*emulator, program], input=data)
