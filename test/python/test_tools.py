"""mx-compile and mx-run, as a user at a shell meets them."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import ROOT, TOOLS, parse_model, run_tool

SCALE = ROOT / "test/Runtime/Inputs/scale.mlir"
X = np.arange(6, dtype=np.float32).reshape(3, 2)
TYPES = {
    "float16": "f16",
    "float32": "f32",
    "float64": "f64",
    "bool": "i1",
    **{
        f"{sign}int{bits}": f"i{bits}" for sign in ["", "u"] for bits in [8, 16, 32, 64]
    },
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)


@pytest.fixture(scope="module")
def scale(tmp_path_factory):
    path = tmp_path_factory.mktemp("scale") / "scale.so"
    run_tool("mx-compile", SCALE, "-o", path, "--profile")
    return path


@pytest.fixture
def affine():
    """A folder of inputs for a model that gives a * x + b."""
    graph = """(float a, float[N, 2] x, float[N, 2] b) => (float[N, 2] y, float[N, 2] z)
        <float two = {2}> { ax = Mul(a, x) y = Add(ax, b) z = Mul(y, two) }"""
    onnx.save(parse_model(graph), "affine.onnx")
    Path("data").mkdir()
    for index, (name, value) in enumerate({"a": X[1, 1], "x": X, "b": -X}.items()):
        tensor = numpy_helper.from_array(np.array(value), name)
        onnx.save_tensor(tensor, f"data/input_{index}.pb")
    return "affine.onnx"


def outputs_of(*arguments):
    run_tool("mx-run", *arguments, "--output-dir", "out/new")
    return [np.load(path) for path in sorted(Path("out/new").iterdir())]


def refusal(tool, *arguments):
    return run_tool(tool, *arguments, status=1).stderr


def test_every_type_and_layout_of_npy_survives():
    ports = [
        f"tensor<2x?x4x{element}>" + " {mx.unsigned}" * name.startswith("u")
        for name, element in TYPES.items()
    ]
    values = ", ".join(f"%v{index}" for index in range(len(ports)))
    Path("same.mlir").write_text(
        f"func.func @main({', '.join(f'%v{k}: {p}' for k, p in enumerate(ports))})"
        f" -> ({', '.join(ports)}) {{ return {values} :"
        f" {', '.join(port.split()[0] for port in ports)} }}"
    )
    run_tool("mx-compile", "same.mlir", "-o", "same.so")
    numbers = np.random.default_rng(0).integers(-3, 4, (2, 3, 4))
    arrays = [numbers.astype(name) for name in TYPES]
    for order, byte_order, version in [("C", "<", 1), ("F", "<", 2), ("F", ">", 3)]:
        for index, array in enumerate(arrays):
            stored = array.astype(array.dtype.newbyteorder(byte_order), order)
            with open(f"input_{index}.npy", "wb") as file:
                np.lib.format.write_array(file, stored, (version, 0))
        run_tool("mx-run", "same.so", "--data", ".", "--output-dir", ".")
        for index, array in enumerate(arrays):
            output = np.load(f"output_{index}.npy")
            np.testing.assert_array_equal(output, array, strict=True)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-1], "says float32[3, 2], but 23 bytes follow"),
        (lambda data: data[:20], "header is truncated"),
        (lambda data: b"1,2\n", "not a .npy file"),
        (lambda data: data.replace(b"<f4", b"<c8"), "unsupported element type '<c8'"),
        (lambda data: data.replace(b"<f4", b"<i4"), "has type int32, expected float32"),
        (lambda data: data.replace(b"3, 2", b"2, 3"), "[2, 3], expected [?, 2]"),
        (lambda data: data.replace(b"), }" + b" " * 18, b"0" * 18 + b"), }"), "follow"),
    ],
)
def test_a_bad_input_is_named(scale, damage, message):
    Path("x.npy").write_bytes(damage(Path("x.npy").read_bytes()))
    error = refusal("mx-run", scale, "--input", "x=x.npy", "--output-dir", "out")
    assert message in error and "input 'x'" in error
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "input 'x' is missing"),
        ("--input x", "expected NAME=FILE"),
        ("--input x=absent.npy", "'absent.npy': No such file"),
        ("--input y=x.npy", "no input 'y'; its inputs are: x, scale, count"),
        ("--input x=x.npy --input x=x.npy", "given twice"),
        ("--data absent", "'absent': No such file"),
        ("--shape x=3x2", "--shape cannot change a compiled model"),
        ("--threads 0", "--threads must be from 1"),
        ("--benchmark", "give it with --input, or compile with --shape"),
        ("--input x=x.npy --output-dir x.npy", "x.npy"),
    ],
)
def test_mistakes_in_flags_are_explained(scale, flags, message):
    assert message in refusal("mx-run", scale, *flags.split())


def test_a_damaged_library_is_refused(scale):
    Path("cut.so").write_bytes(scale.read_bytes()[:5000])
    assert "truncated or damaged" in refusal("mx-run", "cut.so")


def test_data_reaches_inputs_states_and_constants(affine):
    np.testing.assert_array_equal(outputs_of(affine, "--data", "data")[0], 2 * X)
    flags = ["--const", "a=5", "--state", "z=b"]
    run_tool("mx-compile", affine, "-o", "affine.so", *flags)
    for model in [[affine, *flags], ["affine.so"]]:
        np.testing.assert_array_equal(outputs_of(*model, "--data", "data")[0], 4 * X)
        np.testing.assert_array_equal(outputs_of(*model, "--input=x=x.npy")[0], 5 * X)


def test_a_source_model_refuses_a_shape_that_it_does_not_take(affine):
    np.save("wide.npy", X.T)
    assert "'x'" in refusal("mx-run", affine, "--data=data", "--input=x=wide.npy")


def test_describe(affine, scale):
    report = json.loads(run_tool("mx-run", affine, "--describe", "--json").stdout)
    assert report["inputs"][1] == {"name": "x", "type": "float32", "shape": [-1, 2]}
    assert [port["name"] for port in report["outputs"]] == ["y", "z"]
    assert report["weights"] == [{"name": "two"}]
    lines = run_tool("mx-run", scale, "--describe").stdout.splitlines()
    assert lines[1].split() == ["input", "scale", "float32[]", "optional"]


def test_benchmark_and_profile(scale):
    flags = ["--input=x=x.npy", "--benchmark", "--profile", "--seconds=0", "--json"]
    report = json.loads(run_tool("mx-run", scale, *flags).stdout)
    assert 0 < report["min_us"] <= report["median_us"] <= report["p99_us"]
    assert report["outputs"][0]["shape"] == [3, 2]
    assert report["kernels"] and all(row["runs"] == 1 for row in report["kernels"])


def test_names_stay_text():
    name = 'a=b "*/\\\n#error 名\\'
    model = parse_model("(float[3, 2] x) => (float[3, 2] y) { y = Neg(x) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    onnx.save(model, "model.onnx")
    run_tool("mx-compile", "model.onnx", "-o", "2 é.so")
    subprocess.run(["cc", "-fsyntax-only", "-xc", "2 é.h"], check=True)
    assert "m2_xc3xa9_model(void)" in Path("2 é.h").read_text()
    Path("x.npy").rename("k=v.npy")
    np.testing.assert_array_equal(
        outputs_of("2 é.so", f"--input={name}=k=v.npy")[0], -X
    )
    report = json.loads(run_tool("mx-run", "2 é.so", "--describe", "--json").stdout)
    assert report["inputs"][0]["name"] == name


def test_mlir_as_windows_saves_it():
    Path("scale.MLIR").write_text(SCALE.read_text(), "utf-8-sig", newline="\r\n")
    np.testing.assert_array_equal(outputs_of("scale.MLIR", "--input=x=x.npy")[0], 2 * X)


def test_a_failed_compilation_leaves_files_whole():
    Path("model.so").write_text("old")
    Path("model.h").mkdir()
    Path("broken.mlir").write_text("func.func @main(")
    assert "broken.mlir:1:" in refusal("mx-compile", "broken.mlir", "-o", "model.so")
    assert "'model.h'" in refusal("mx-compile", SCALE, "-o", "model.so")
    assert "write a .so file" in refusal("mx-compile", SCALE, "-o", "model.dll")
    assert Path("model.so").read_text() == "old"
    assert len(list(Path().iterdir())) == 4


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        command = [TOOLS / "mx-compile", SCALE, "--emit=imported"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_compilation_is_reproducible(scale):
    run_tool("mx-compile", SCALE, "-o", "scale.so", "--profile")
    assert Path("scale.so").read_bytes() == scale.read_bytes()
