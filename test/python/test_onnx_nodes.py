"""ONNX's own node tests."""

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
    translate,
)

# The cases that mx must refuse, and why. docs/onnx.md has the same list.
REFUSED = {
    r"(?i)(float[468]|int[24])(?!\d)|e[458]m|^dequantizepacked": (
        "floats under 16 bits, integers under 8"
    ),
    r"string|^strnormalizer|^regex|label_encoder|^image_decoder": "text and images",
    r"^(identity|if|loop1[36])_(opt|seq)|^sequence_(insert|map)|^split_to_sequence"
    r"|^optional_get_element.*sequence": "a sequence as the model's input or output",
    r"^adagrad|^adam|momentum|^flexattention|tree_ensemble": "other domains",
    r"^training_dropout(?!_zero)": "a training_mode that is an input",
}

# These record NumPy's random numbers. test_onnx_random.py checks distributions.
RANDOM = "^bernoulli"

# This case counts what ceil_mode adds as padding. ONNX Runtime does not, and is the
# oracle for it.
DISPUTED = "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"

# These need a rank that depends on data, or lose their smallest results to
# cancellation.
UNFIT_EXPANSIONS = "(affine_grid|geglu_tanh|small_log_prob).*expanded"

pytestmark = pytest.mark.xdist_group("onnx-nodes")


def to_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else value


def get_tolerance(test):
    """As in ONNX's own runner, bfloat16 has two units in the last place."""
    types = [port.type.tensor_type.elem_type for port in test.model.graph.output]
    return max(test.rtol, 2**-6) if TensorProto.BFLOAT16 in types else test.rtol


def load_cases():
    with warnings.catch_warnings(action="ignore"):
        tests = load_model_tests(kind="node")
    return {
        test.name.removeprefix("test_"): Case(
            test.model,
            [[list(map(to_array, side)) for side in run] for run in test.data_sets],
            get_tolerance(test),
            test.atol,
        )
        for test in tests
    }


@pytest.fixture(scope="module")
def claimed():
    cases = load_cases()
    (run,) = cases[DISPUTED].runs
    run[1] = run_onnxruntime(cases[DISPUTED].model, *run[0])
    # These record the noise of a float32 transform where the answer is 0.
    for name in "dft_inverse", "dft_inverse_opset19":
        (run,) = cases[name].runs
        exact = np.fft.ifft(run[0][0].astype(float) @ [1, 1j], axis=1)
        run[1] = [np.stack([exact.real, exact.imag], -1).astype(np.float32)]
    return cases


def is_excluded(name):
    return any(re.search(pattern, name) for pattern in [*REFUSED, RANDOM])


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
    """Hides the sizes of the inputs, but for filters and lists that decide a rank."""
    model = copy.deepcopy(case.model)
    for port in model.graph.input:
        tensor = port.type.tensor_type
        if tensor.elem_type == TensorProto.INT64 or re.search(
            "indices|positions|axes|^weight$", port.name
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
    for port, value in zip(case.model.graph.input, inputs):
        if port.type.HasField("tensor_type") and is_stored(np.asarray(value)):
            tensor = numpy_helper.from_array(np.asarray(value), port.name)
            model.graph.initializer.append(tensor)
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
SAMPLING = {"loops": (1, 16), "halide": (24, 24)}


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


@pytest.mark.parametrize("pattern", REFUSED)
def test_what_is_left_out_is_refused(claimed, pattern):
    names = [name for name in claimed if re.search(pattern, name)]
    names = [name for name in names if "expanded" not in name]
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
