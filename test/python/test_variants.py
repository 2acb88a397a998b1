"""A library of several targets runs the best that the processor has."""

import machines
import mxlstm
import numpy as np
import pytest
from layers import make_layer, run_onnxruntime
from machines import FEATURES, MACHINES, RESTORE, SAVE, needs_emulators
from session_models import assert_close, feed, normal, parse, recurrent

pytestmark = needs_emulators


@pytest.mark.parametrize(
    ("targets", "processors"),
    [("avx512,sse2,avx2", ["sse2", "avx2"]), ("neon,neon-dot", ["neon", "neon-dot"])],
)
def test_each_processor_takes_its_own(targets, processors, tmp_path):
    x = normal(5, 7, 41)
    model = make_layer(np.random.default_rng(0), "GRU", x.shape, 70)
    every = MACHINES[processors[0]]._replace(flags=[f"--target={targets}"])
    machines.build(every, tmp_path, model)
    calls = [(FEATURES, []), [x]]
    for name in processors:
        (folder := tmp_path / name).mkdir()
        (features,), _ = machines.compute(MACHINES[name], folder, model, calls)
        (chosen,), outputs = machines.run(MACHINES[name], tmp_path, calls)
        assert chosen.tobytes() == features.tobytes()
        assert_close(outputs, run_onnxruntime(model, {"x": x}))


def test_a_processor_below_them_all_is_refused(tmp_path):
    machine = MACHINES["sse2"]._replace(flags=["--target=avx2,avx512"])
    with pytest.raises(AssertionError, match="this processor lacks instructions"):
        machines.compute(machine, tmp_path, recurrent().SerializeToString(), [feed()])


def test_saved_state_moves_between_variants(tmp_path):
    model, call = recurrent().SerializeToString(), {"x": feed()["x"]}
    old = MACHINES["sse2"]._replace(flags=["--target=sse2,avx2", "--state=next=h"])
    _, saved, expected = machines.compute(
        old, tmp_path, model, [call, (SAVE, []), call]
    )
    _, outputs = machines.run(MACHINES["avx2"], tmp_path, [(RESTORE, saved), call])
    assert_close(outputs, expected)


def test_equal_weights_are_stored_once(tmp_path):
    graph = "lookup (int64[N] i) => (float[N, 64] y) { y = Gather(table, i) }"
    table, library = normal(1000, 64), tmp_path / "lookup.so"
    model = parse(graph, table=table).SerializeToString()
    mxlstm.compile(model, library, target="sse2,avx2,avx512")
    assert library.read_bytes().count(table.tobytes()) == 1
    (y,) = mxlstm.InferenceSession(library).run(None, {"i": np.array([7, 999])})
    np.testing.assert_array_equal(y, table[[7, 999]])
