"""Each way of installing mx: the wheels in a bare Debian, and the last commit by URL.

They run only under `make test-wheels`, which builds the wheels first.
"""

import os
import platform
import shutil
import subprocess
import sys
import venv
import zipfile

import mxlstm
import numpy as np
import onnx
import onnxruntime
import pytest
from session_models import feed, recurrent
from support import ROOT, run_command

pytestmark = pytest.mark.skipif(
    not os.environ.get("MX_TEST_WHEELS"), reason="run make test-wheels"
)

CHECK = """if True:
    import sys, mxlstm, numpy as np
    from mxlstm.text import Tokenizer
    feed = {name: np.load(f"{name}.npy") for name in "xh"}
    y = mxlstm.InferenceSession(sys.argv[1]).run(None, feed)[0]
    np.testing.assert_allclose(y, np.load("y.npy"), atol=1e-5)
    assert len(Tokenizer(regex="[a-z]").tokenize("a-b")) == 2
"""


def find_wheel(name):
    (wheel,) = (ROOT / "dist").glob(f"{name}-{mxlstm.__version__}-*-manylinux_*.whl")
    return wheel


@pytest.fixture
def folder(tmp_path):
    """Holds a model, its inputs and its result."""
    onnx.save(recurrent(), tmp_path / "model.onnx")
    y = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, feed())[0]
    for name, array in {**feed(), "y": y}.items():
        np.save(tmp_path / name, array)
    return tmp_path


@pytest.fixture(scope="module")
def debian(tmp_path_factory):
    """Returns the root of a Debian that has only Python."""
    root = tmp_path_factory.mktemp("debian")
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    query = ["--format", "$(REPO_URI)", f"Codename: {release}"]
    mirror = run_command("apt-get", "indextargets", *query).stdout.split()[0]
    flags = ["--variant=minbase", "--include=python3-venv"]
    run_command("debootstrap", *flags, release, root, mirror)
    assert not list(root.glob("usr/lib/**/*LLVM*"))
    return root


def install(debian, folder, wheel):
    """Installs a wheel in the root, and returns a way to run its programs there."""

    def enter(*command, status=0):
        script = """mount -t proc proc "$1/proc"; mount --bind "$2" "$1/mnt"
            root=$1; shift 2
            exec chroot "$root" env -i -C /mnt HOME=/mnt PATH=/bin "$@"
        """
        command = ["bash", "-ec", script, "bash", debian, folder, *command]
        return run_command("unshare", "--mount", *command, status=status)

    run_command(sys.executable, "-m", "pip", "download", "-d", folder / "wheels", wheel)
    enter("python3", "-m", "venv", "venv")
    enter(
        "venv/bin/pip", "install", "--no-index", "-f", "wheels", f"wheels/{wheel.name}"
    )
    return lambda name, *flags, **options: enter(f"venv/bin/{name}", *flags, **options)


def use_the_tools(run):
    run("mx-translate", "--import-onnx", "model.onnx", "-o", "model.mlir")
    run("mx-opt", "model.mlir", "--convert-lstm-to-linalg", "-o", "lowered.mlir")
    run("mx-compile", "lowered.mlir", "-o", "model.so")
    run("mx-run", "model.so", "--input", "x=x.npy", "--input", "h=h.npy")
    run("mx-lsp-server", "--version")
    for model in "model.onnx", "model.so":
        run("python", "-c", CHECK, model)


def test_the_wheel_is_small_and_carries_its_licences():
    wheel = find_wheel("mxlstm")
    assert wheel.stat().st_size < 100e6
    names = zipfile.ZipFile(wheel).namelist()
    for owner in "libllvm22", "libmlir-22", "lld-22", "libre2", "libprotobuf", "onnx":
        assert any(f".dist-info/licenses/{owner}" in name for name in names), owner


def test_the_compiler(debian, folder):
    run = install(debian, folder, find_wheel("mxlstm"))
    use_the_tools(run)
    for flags in [
        ["--target=wasm32", "-o", "m.wasm"],
        ["--target=cortex-m4", "-o", "m.a"],
        ["--os=windows", "-o", "m.dll"],
        ["--os=macos", "--target=neon,avx2", "-o", "m.dylib"],
        ["--device=pipeline", "-o", "stages.so"],
    ]:
        run("mx-compile", "model.onnx", *flags)

    # A plugin is built where MLIR's headers are, and loaded where they are not.
    package = next(folder.glob("venv/lib/*/site-packages/mxlstm/toolchain"))
    run(f"../../{package.relative_to(folder)}/libexec/llvm-objcopy", "--version")
    source, cmake = ROOT / "examples/plugin", ROOT / ".venv/bin/cmake"
    run_command(
        cmake, "-S", source, "-B", folder / "out", f"-DCMAKE_PREFIX_PATH={package}"
    )
    run_command(cmake, "--build", folder / "out", "-j2")
    for name in "softsign.pdll", "cell.mlir":
        shutil.copy(source / name, folder)
    run("mx-compile", "cell.mlir", "--plugin=out/NormLstm.so", "-o", "m.so")
    run("mx-compile", "model.onnx", "--patterns=softsign.pdll", "-o", "m.so")


def test_the_runtime_alone(debian, folder):
    run = install(debian, folder, find_wheel("mxlstm_runtime"))
    mxlstm.compile(folder / "model.onnx", folder / "model.so")
    run("python", "-c", CHECK, "model.so")
    run("python", "-c", CHECK, "model.onnx", status=1)
    run("pip", "show", "halide", status=1)


def test_a_git_url(folder):
    def run(program, *arguments):
        environment = {**os.environ, "PYTHONPATH": ""}
        command = [folder / "venv" / "bin" / program, *arguments]
        subprocess.run(command, cwd=folder, env=environment, check=True)

    venv.create(folder / "venv", with_pip=True)
    run("pip", "install", f"git+{ROOT.as_uri()}")
    use_the_tools(run)
