"""Builds ONNX models for the importer's tests, and runs them through the tools."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from support import TOOLS

BACKENDS = ["loops", "halide"]
DOMAINS = '"com.microsoft": 1, "ai.onnx.ml": 4'

# Runs every case of the sweeps, and not a sample.
EXHAUSTIVE = bool(os.environ.get("MX_TEST_EXHAUSTIVE"))


class ToolError(Exception):
    """A tool exited with status 1. The argument is its message."""


def tool(name, *arguments):
    done = subprocess.run(
        [TOOLS / name, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
    )
    assert done.returncode in (0, 1), done.stderr
    assert "bug in mx" not in done.stderr, done.stderr
    if done.returncode:
        raise ToolError(done.stderr)
    return done.stdout


def parse(text, opset=20, **weights):
    """Returns the model of a graph in ONNX's text form."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, {DOMAINS}]>'
    model = onnx.parser.parse_model(text if text.lstrip()[0] == "<" else header + text)
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), name)
        for name, value in weights.items()
    )
    return model


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def translate(model, *flags):
    """Returns the IR of a model, or of a file's bytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        is_bytes = isinstance(model, bytes)
        path.write_bytes(model if is_bytes else model.SerializeToString())
        return tool("mx-translate", "--import-onnx", path, *flags)


class Library:
    """A model that is compiled once, with whatever it leaves dynamic."""

    def __init__(self, model, backend="loops", flags=()):
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "model.so")
        self.count = len(model.graph.output)
        source = self.path.with_suffix(".onnx")
        onnx.save(model, source)
        tool("mx-compile", source, "-o", self.path, "--backend", backend, *flags)

    def __call__(self, *inputs):
        with tempfile.TemporaryDirectory() as folder:
            for index, array in enumerate(inputs):
                if array is None:
                    continue
                tensor = numpy_helper.from_array(np.asarray(array))
                onnx.save_tensor(tensor, f"{folder}/input_{index}.pb")
            data = ["--data", folder] if inputs else []
            tool("mx-run", self.path, *data, "--output-dir", folder)
            return [np.load(f"{folder}/output_{k}.npy") for k in range(self.count)]


def run_onnxruntime(model, *inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [port.name for port in session.get_inputs()]
    return session.run(None, dict(zip(names, map(np.asarray, inputs), strict=True)))


def assert_same(got, want, rtol=1e-5, atol=1e-5, label=""):
    for index, (a, b) in enumerate(zip(got, map(np.asarray, want), strict=True)):
        where = f"{label} output {index}"
        if a.dtype.kind == "V":  # A .npy file cannot name bfloat16.
            a = a.view(b.dtype)
        assert (a.dtype, a.shape) == (b.dtype, b.shape), where
        if b.dtype.kind in "biu":
            np.testing.assert_array_equal(a, b, where)
        else:
            a, b = a.astype(np.float64), b.astype(np.float64)
            np.testing.assert_allclose(a, b, rtol, atol, err_msg=where)


def merge(models):
    """Joins named models into one, which compiles in far less time than they do.

    Each becomes a function, and so keeps its own names and opset.
    """
    graph = helper.make_graph([], "merged", [], [])
    functions = []
    for name, model in models.items():
        part = model.graph
        constants = [
            helper.make_node("Constant", [], [tensor.name], value=tensor)
            for tensor in part.initializer
        ]
        inner = [[port.name for port in ports] for ports in (part.input, part.output)]
        nodes = [*constants, *part.node]
        functions += [
            *model.functions,
            helper.make_function("part", name, *inner, nodes, model.opset_import),
        ]
        outer = [[f"{name}.{port}" for port in ports] for ports in inner]
        graph.node.append(helper.make_node(name, *outer, name=name, domain="part"))
        for ports, merged in ((part.input, graph.input), (part.output, graph.output)):
            for port in ports:
                merged.add(name=f"{name}.{port.name}", type=port.type)
    return helper.make_model(graph, functions=functions)


class Case(NamedTuple):
    model: onnx.ModelProto
    # Pairs of inputs and expected outputs.
    runs: list
    rtol: float = 1e-5
    atol: float = 1e-5


SIZES = [{"N": 2, "T": 7}, {"N": 1, "T": 5}, {"N": 5, "T": 18}]
EMPTY = [*SIZES, {"N": 0, "T": 6}, {"N": 3, "T": 0}, {"N": 1, "T": 1}]


def make_model(body, inputs="float[N, T, 4] x", opset=20, **weights):
    """Returns a graph with the outputs y, y1 and so on. `#[1, 2]` is a list."""
    lists = {}

    def name_list(match):
        name = f"list{len(lists)}"
        lists[name] = np.int64(eval(match[1], {"END": 2**63 - 1}))
        return name

    body = re.sub(r"#(\[[^\]]*\]|-?\d+|END)", name_list, body)
    outputs = ", ".join(sorted(set(re.findall(r"\by\d?\b", body))))
    return parse(f"g ({inputs}) => ({outputs}) {{ {body} }}", opset, **lists, **weights)


def make_case(body, inputs="float[N, T, 4] x", opset=20, sizes=SIZES, **weights):
    """Returns such a graph, with what ONNX Runtime makes of it at each size."""
    model = make_model(body, inputs, opset, **weights)
    runs = []
    for seed, size in enumerate(sizes):
        values = []
        for port in model.graph.input:
            tensor = port.type.tensor_type
            shape = [size.get(d.dim_param, d.dim_value) for d in tensor.shape.dim]
            dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            value = normal(*shape, seed=10 * seed + len(values))
            values.append(np.asarray(size.get(port.name, value), dtype))
        runs.append((values, run_onnxruntime(model, *values)))
    return Case(model, runs, 1e-4, 2e-5)


def check_together(cases, backend):
    """Checks named cases with one library, and reports all that fail."""
    library = Library(
        merge({name: case.model for name, case in cases.items()}), backend
    )
    failures = []
    for turn in range(max(len(case.runs) for case in cases.values())):
        runs = [case.runs[turn % len(case.runs)] for case in cases.values()]
        results = iter(library(*(x for inputs, _ in runs for x in inputs)))
        for (name, case), (_, want) in zip(cases.items(), runs):
            got = [next(results) for _ in want]
            try:
                assert_same(got, want, case.rtol, case.atol, f"{name}, run {turn},")
            except AssertionError as error:
                failures.append(str(error))
    assert not failures, "\n".join(failures)
