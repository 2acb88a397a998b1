"""ONNX's own node tests, for every operator in mx's table."""

import copy
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx_tools import (
    EXHAUSTIVE,
    Case,
    ToolError,
    check_together,
    run_onnxruntime,
    tool,
    translate,
)

# The cases that are left out, and why. mx must refuse each. docs/onnx.md has the
# same list.
EXCLUSIONS = {
    r"(?i)(float[468]|int[24])(?!\d)|e[458]m": "floats under 16 bits, integers under 8",
    r"string": "strings",
    r"^(identity|if|loop1[36])_(opt|seq)|^sequence_insert|^split_to_sequence": (
        "a sequence or an optional as the model's input or output"
    ),
    r"^resize.*(cubic|antialias)": "cubic and antialiased resizing",
    r"^training_dropout(?!_zero)": "dropping at random",
}

# This case counts what ceil_mode adds as padding. ONNX Runtime does not, and is the
# oracle for it.
DISPUTED = "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"

# These need a rank that depends on data or a sequence as input, round each step to
# bfloat16, or lose their smallest results to cancellation.
UNFIT_EXPANSIONS = "(affine_grid|sequence_map|bf16|geglu_tanh|small_log_prob).*expanded"

pytestmark = pytest.mark.xdist_group("onnx-nodes")


def get_operators(graph):
    for node in graph.node:
        yield node.op_type if node.domain in ("", "ai.onnx") else "other"
        for attribute in node.attribute:
            yield from get_operators(attribute.g)


def to_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else value


def load_cases():
    """Returns the cases that use only operators of the table."""
    listing = tool("mx-translate", "--list-onnx-operators")
    table = set(re.findall(r"^\| `(\w+)`", listing, re.M))
    with warnings.catch_warnings(action="ignore"):
        tests = load_model_tests(kind="node")
    return {
        test.name.removeprefix("test_"): Case(
            test.model,
            [[list(map(to_array, side)) for side in run] for run in test.data_sets],
            test.rtol,
            test.atol,
        )
        for test in tests
        if set(get_operators(test.model.graph)) <= table
    }


@pytest.fixture(scope="module")
def claimed():
    cases = load_cases()
    (run,) = cases[DISPUTED].runs
    run[1] = run_onnxruntime(cases[DISPUTED].model, *run[0])
    return cases


def is_excluded(name):
    return any(re.search(pattern, name) for pattern in EXCLUSIONS)


@pytest.fixture(scope="module")
def cases(claimed):
    # An expanded case spells out some other operator in ours, and they are long.
    skipped = UNFIT_EXPANSIONS if EXHAUSTIVE else "expanded"
    return {
        name: case
        for name, case in claimed.items()
        if not is_excluded(name) and not re.search(skipped, name)
    }


def with_open_sizes(case):
    """Hides the sizes of the inputs, but for lists that may decide a rank."""
    model = copy.deepcopy(case.model)
    for port in model.graph.input:
        tensor = port.type.tensor_type
        if tensor.elem_type == TensorProto.INT64 or re.search(
            "indices|positions|axes", port.name
        ):
            continue
        for dim in tensor.shape.dim:
            dim.dim_value = -1
    return case._replace(model=model)


def with_stored(case, is_stored):
    """Turns some inputs into initializers."""
    model, (inputs, outputs) = copy.deepcopy(case.model), case.runs[0]
    del model.graph.input[:]
    fed = []
    for port, value in zip(case.model.graph.input, map(np.asarray, inputs)):
        if is_stored(value):
            model.graph.initializer.append(numpy_helper.from_array(value, port.name))
        else:
            model.graph.input.append(port)
            fed.append(value)
    return case._replace(model=model, runs=[(fed, outputs)])


# The importer takes another path for what it knows than for what it does not.
FORMS = {
    "as written": lambda case: case,
    "open sizes": with_open_sizes,
    "stored lists": lambda case: with_stored(case, lambda x: x.dtype == np.int64),
    "all stored": lambda case: with_stored(case, lambda x: True),
}


# One case in so many runs by default: as written, and in each other form.
SAMPLING = {"loops": (1, 16), "halide": (32, 384)}


def check_in_batches(cases, backend):
    names, failures = sorted(cases), []
    for start in range(0, len(names), 50):
        try:
            check_together({n: cases[n] for n in names[start : start + 50]}, backend)
        except (AssertionError, ToolError) as error:
            failures.append(str(error))
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("backend", ["loops", "halide"])
@pytest.mark.parametrize("form", FORMS)
def test_cases(cases, form, backend):
    stride = 1 if EXHAUSTIVE else SAMPLING[backend][form != "as written"]
    names = sorted(cases)[list(FORMS).index(form) % stride :: stride]
    check_in_batches({name: FORMS[form](cases[name]) for name in names}, backend)


@pytest.mark.parametrize("pattern", EXCLUSIONS)
def test_what_is_left_out_is_refused(claimed, pattern):
    names = [name for name in claimed if re.search(pattern, name)]
    assert names
    for name in names if EXHAUSTIVE else names[:2]:
        with pytest.raises(ToolError, match="supported"):
            check_together({name: claimed[name]}, "loops")


def test_the_newest_opset_is_known():
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": {onnx.defs.onnx_opset_version()}]>
        g (float[2] x) => (float[2] y) {{ y = Neg(x) }}"""
    )
    assert "arith.negf" in translate(model)
