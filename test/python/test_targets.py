"""Each --target computes a layer rightly, on an emulated processor of that kind."""

import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest
from layers import make_layer, measure_error, run_onnxruntime
from support import run_command, run_tool

pytestmark = pytest.mark.skipif(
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
    "sse2": (["qemu-x86_64", "-cpu", "qemu64"], []),
    "avx2": (["qemu-x86_64", "-cpu", "Haswell"], []),
    "neon": (["qemu-aarch64", "-cpu", "cortex-a53", "-L", ARM_ROOT], ARM_FLAGS),
    "neon-dot": (["qemu-aarch64", "-cpu", "cortex-a76", "-L", ARM_ROOT], ARM_FLAGS),
}


def run_emulated(folder, target, model, x, *flags):
    emulator, clang_flags = MACHINES[target]
    source, library = folder / "layer.onnx", folder / "layer.so"
    source.write_bytes(model)
    run_tool("mx-compile", source, "-o", library, f"--target={target}", *flags)
    main, program = Path(__file__).parent / "Inputs" / "run_layer.c", folder / "run"
    run_command("clang-22", *clang_flags, f"-I{folder}", main, library, "-o", program)
    output = subprocess.check_output([*emulator, program], input=x.tobytes())
    return np.frombuffer(output, np.float32)


@pytest.mark.parametrize("target", ["sse2", "avx2", "neon"])
@pytest.mark.parametrize(("kind", "batch"), [("LSTM", 7), ("GRU", 1)])
def test_layer(target, kind, batch, tmp_path):
    random = np.random.default_rng(0)
    x = random.standard_normal((5, batch, 41), np.float32)
    model = make_layer(random, kind, x.shape, 70)
    y = run_emulated(tmp_path, target, model, x, "--threads=2")
    np.testing.assert_allclose(
        y, run_onnxruntime(model, {"x": x})[0].ravel(), atol=1e-5
    )


@pytest.mark.parametrize(
    ("target", "precision", "bound"),
    [("sse2", "f16", 1e-3), ("avx2", "int8", 1e-2), ("neon-dot", "int8", 1e-2)],
)
def test_lower_precision(target, precision, bound, tmp_path):
    random = np.random.default_rng(0)
    x = random.standard_normal((5, 4, 41), np.float32)
    model = make_layer(random, "LSTM", x.shape, 64)
    y = run_emulated(tmp_path, target, model, x, f"--precision={precision}")
    assert measure_error(y, run_onnxruntime(model, {"x": x})[0].ravel()) < bound
