"""Files as exporters write them, and files that must be refused."""

import os
import re
import resource
import subprocess

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_tools import (
    EXHAUSTIVE,
    Library,
    ToolError,
    assert_same,
    normal,
    parse,
    tool,
    translate,
)
from support import TOOLS

WEIGHTS = normal(3, 100)


def make_product():
    return parse(
        "g (float[N, 3] x) => (float[N, 100] y) { y = MatMul(x, w) }", w=WEIGHTS
    )


def test_recorded_shapes_are_not_trusted():
    model = parse(
        """<ir_version: 3, opset_import: ["": 9, "ai.onnx.ml": 2, "unused": 7]>
        g (float[n, n] a, float[1, n] b, float[2] w) => (float[1, 99] y)
            <float[7, 7, 7] t> {
            y = Concat<axis = 1>(t, b)
            t = Transpose(a)
        }""",
        w=normal(2),
    )
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_value = -1
    a, b = normal(2, 3), normal(3, 5)
    assert_same(Library(model)(a, b), [np.hstack([a.T, b])])


def test_names_of_any_kind(tmp_path):
    names = ['/enc/x:0="a"', "состояние=状态 1", "\\out\n*/"]
    ports = [helper.make_tensor_value_info(n, TensorProto.FLOAT, ["N"]) for n in names]
    node = helper.make_node("Sub", names[:2], names[2:], name='"%s\\')
    model = helper.make_model(helper.make_graph([node], "g", ports[:2], ports[2:]))
    flags = ["--shape", f"{names[0]}=2", "--const", f"{names[1]}=1,3"]
    x = np.float32([5, 5])
    assert_same(Library(model, flags=flags)(x), [np.float32([4, 2])])

    (tmp_path / "model.mlir").write_text(translate(model, *flags))
    np.save(tmp_path / "x.npy", x)
    given = ["--input", f"{names[0]}={tmp_path / 'x.npy'}", "--backend=loops"]
    tool("mx-run", tmp_path / "model.mlir", *given, "--output-dir", tmp_path)
    assert np.load(tmp_path / "output_0.npy").tolist() == [4, 2]


def test_inputs_and_weights_as_outputs():
    model = parse("g (float[N] x, float[2] unused) => (x, w, x) {}", w=WEIGHTS)
    x = normal(4)
    assert_same(Library(model)(x, normal(2)), [x, WEIGHTS, x])


def save_external(folder, **fields):
    folder.mkdir(exist_ok=True)
    path = folder / "model.onnx"
    onnx.save(make_product(), path, save_as_external_data=True, location="model.data")
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        entry.value = str(fields.get(entry.key, entry.value))
    path.write_bytes(model.SerializeToString())
    return path


@pytest.mark.parametrize("is_linked", [False, True])
def test_external_data(tmp_path, is_linked):
    path = save_external(tmp_path / "snapshot")
    if is_linked:  # As in Hugging Face's cache.
        (tmp_path / "blobs").mkdir()
        for blob, file in enumerate(list(path.parent.iterdir())):
            file.rename(tmp_path / "blobs" / str(blob))
            file.symlink_to(f"../blobs/{blob}")
    np.save(tmp_path / "input_0.npy", np.eye(3, dtype=np.float32))
    tool(
        "mx-run", path, "--backend=loops", "--data", tmp_path, "--output-dir", tmp_path
    )
    assert_same([np.load(tmp_path / "output_0.npy")], [WEIGHTS])


@pytest.mark.skipif(not EXHAUSTIVE, reason="it takes gigabytes of memory")
def test_weights_of_over_two_gibibytes(tmp_path):
    rows, width = 290_000, 1024
    model = parse(
        """g (int64[N] k) => (y) {
        a = Gather(w0, k) b = Gather(w1, k) c = Add(a, b) y = MatMul(c, u) }""",
        u=np.eye(width, dtype=np.float32),
    )
    data = np.memmap(tmp_path / "data", np.float32, "w+", shape=(2, rows, width))
    k = np.int64([0, rows // 2, rows - 1])
    data[:, k] = normal(2, 3, width)
    data.flush()
    for index, table in enumerate(data):
        tensor = model.graph.initializer.add(name=f"w{index}", dims=table.shape)
        tensor.data_type, tensor.data_location = tensor.FLOAT, tensor.EXTERNAL
        tensor.external_data.add(key="location", value="data")
        tensor.external_data.add(key="offset", value=str(index * table.nbytes))
        tensor.external_data.add(key="length", value=str(table.nbytes))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    np.save(tmp_path / "input_0.npy", k)
    tool("mx-compile", tmp_path / "model.onnx", "-o", tmp_path / "model.so")
    tool("mx-run", tmp_path / "model.so", "--data", tmp_path, "--output-dir", tmp_path)
    assert_same([np.load(tmp_path / "output_0.npy")], [data[:, k].sum(0)])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"location": "../other/model.data"}, "outside the model's folder"),
        ({"location": "a/../../other/model.data"}, "outside the model's folder"),
        ({"location": "{}/other/model.data"}, "outside the model's folder"),
        ({"location": "link"}, "links outside the model's folder"),
        ({"location": "folder/model.data"}, "links outside the model's folder"),
        ({"location": "pipe"}, "not a regular file"),
        ({"location": "missing"}, "not found"),
        ({"location": ""}, "no valid location"),
        ({"offset": 4}, "past the end"),
        ({"offset": 2**64 - 1}, "past the end"),
        ({"offset": -1}, "not a count of bytes"),
        ({"length": 8}, "has 8 bytes, but its shape needs 1200"),
    ],
)
def test_bad_external_data(tmp_path, fields, message):
    other = save_external(tmp_path / "other").with_suffix(".data")
    fields = {key: str(value).format(tmp_path) for key, value in fields.items()}
    path = save_external(tmp_path / "model", **fields)
    (path.parent / "link").symlink_to(other)
    (path.parent / "folder").symlink_to(other.parent)
    os.mkfifo(path.parent / "pipe")
    with pytest.raises(ToolError, match=f"tensor 'w'.*{message}"):
        tool("mx-translate", "--import-onnx", path)


def with_weight_dims(*dims):
    model = make_product()
    model.graph.initializer[0].dims[:] = dims
    return model


def wrap_field(number, payload):
    """Encodes a field. Python's protobuf cannot itself nest this deeply."""
    size, length = len(payload), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + payload


def nest_graphs(depth):
    graph = b""
    for _ in range(depth):
        graph = wrap_field(1, wrap_field(5, wrap_field(6, graph)))
    return wrap_field(7, graph)


def chain_functions(count, calls):
    """Each function calls the next, and the last negates."""
    header = '<domain: "my", opset_import: ["": 20, "my": 1]>'
    text = '<ir_version: 10, opset_import: ["": 20, "my": 1]>'
    text += "g (float[2] x) => (y) { y = my.F0(x) }"
    for n in range(count):
        op = f"my.F{n + 1}" if n + 1 < count else "Neg"
        body = " ".join(f"v{k + 1} = {op}(v{k})" for k in range(calls))
        text += f"{header} F{n} (v0) => (v{calls}) {{ {body} }}"
    return parse(text)


def node(text, inputs="float[2, 1, 3] x", opset=20, **weights):
    return parse(f"g ({inputs}) => (y) {{ {text} }}", opset, **weights)


def lstm(attributes="hidden_size = 4", w=(1, 16, 3), r=(1, 16, 4)):
    return node(f"[cell] y = LSTM<{attributes}>(x, w, r)", w=normal(*w), r=normal(*r))


BAD_FILES = {
    "no graph": lambda: b"",
    "not an ONNX model": lambda: b"PK\x03\x04" + bytes(range(256)),
    "truncated": lambda: make_product().SerializeToString()[:700],
    "Git LFS": lambda: b"version https://git-lfs.github.com/spec/v1\n",
    "cycle through node": lambda: node("a = Add(x, y) y = Neg(a)"),
    "nothing computes its input 'z'": lambda: node("y = Add(x, z)"),
    "'y' is defined twice": lambda: node("y = Neg(x) y = Abs(x)"),
    "'w': its data has 1200 bytes": lambda: with_weight_dims(3, 101),
    "'w'.*needs 4000000000": lambda: with_weight_dims(10**5, 10**4),
    "'w'.*negative": lambda: with_weight_dims(-3, -100),
    "'w'.*too large": lambda: with_weight_dims(2**62, 2**62),
    "input 'x'.*too large": lambda: node("y = Neg(x)", "float[99999999999, 3] x"),
    "Expand.*too large": lambda: node("y = Expand(x, s)", s=[2**20, 2**20, 1, 1, 1]),
    "Range.*too large": lambda: node("y = Range(a, b, a)", a=1, b=2**62),
    "nested more than 64": lambda: nest_graphs(5000),
    "functions are nested": lambda: chain_functions(100, 1),
    "more than 1000000 nodes": lambda: chain_functions(40, 2),
    "opset 99": lambda: node("y = Neg(x)", opset=99),
    "Relu node 'y'.*'slope'": lambda: node("y = Relu<slope = 1.0>(x)"),
    "input 'x'.*string": lambda: node("y = Identity(x)", "string[2] x"),
    "input 1 is int64": lambda: node("y = Add(x, one)", one=1),
    "'cell'.*proj_size": lambda: lstm(r=(1, 16, 2)),
    "'cell'.*hidden_size": lambda: lstm("hidden_size = 1000000000000"),
    r"'cell'.*W has the shape \[1, 16, 5\]": lambda: lstm(w=(1, 16, 5)),
    "'cell'.*'sideways'": lambda: lstm('direction = "sideways"'),
    "'cell'.*'Gelu'": lambda: lstm('activations = ["Gelu", "Tanh", "Tanh"]'),
    "'cell'.*needs 3 activations": lambda: lstm('activations = ["Tanh"]'),
    "'cell'.*'clip'": lambda: lstm("clip = -1.0"),
    "own format, .ort": lambda: b"\x14\0\0\0ORTM" + bytes(64),
    "laid it out for one processor": lambda: node("y = com.microsoft.nchwc.Conv(x, x)"),
    "'x' declares no shape.*--shape x=": lambda: node("y = Neg(x)", "float[] x"),
    "my.Det, in node 'a' and 1 more.*my.Op, in node 'c'.*my.Sort": lambda: node(
        """a = my.Det(x) b = my.Det(x) c = my.Op(x)
        y = If(x) <then_branch = t () => (u) { u = my.Sort(x) }>"""
    ),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_refused_in_little_time_and_memory(tmp_path, message):
    model, path = BAD_FILES[message](), tmp_path / "bad.onnx"
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    done = subprocess.run(
        [TOOLS / "mx-compile", path, "-o", tmp_path / "bad.so"],
        capture_output=True,
        text=True,
        preexec_fn=limit,
    )
    assert done.returncode == 1, done.stderr
    assert re.search(f"bad.onnx.*{message}", done.stderr, re.S), done.stderr
    assert os.listdir(tmp_path) == ["bad.onnx"]
