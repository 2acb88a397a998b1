"""The C example and the plugins, built against an installed mx."""

import os
import re
import sys
from pathlib import Path

import mxlstm
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from random_streams import run_in_chunks
from support import ROOT, parse_model, run_command

sys.path.insert(0, str(ROOT / "examples" / "demo"))
from model import Forecaster, make_tones  # noqa: E402

pytestmark = pytest.mark.xdist_group("installation")
CMAKE = Path(sys.executable).with_name("cmake")
TUTORIAL = (ROOT / "docs" / "plugins.md").read_text()


def find_snippets(languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", TUTORIAL, re.M | re.S)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved."""
    folder = tmp_path_factory.mktemp("mx")
    run_command(CMAKE, "--install", ROOT / "build", "--prefix", folder / "before")
    return (folder / "before").rename(folder / "after the move")


@pytest.fixture(scope="module")
def tutorial(prefix, tmp_path_factory):
    """Runs the tutorial's commands, and gives their folder and their output."""
    folder = tmp_path_factory.mktemp("tutorial")
    (folder / "examples").symlink_to(ROOT / "examples")
    path = [str(prefix / "bin"), str(CMAKE.parent), os.environ["PATH"]]
    environment = {**os.environ, "PATH": os.pathsep.join(path), "MX": str(prefix)}
    script = "exec 2>&1\n" + "".join(find_snippets("sh"))
    return folder, run_command(
        "bash", "-ec", script, cwd=folder, env=environment
    ).stdout


def test_the_c_example_streams_a_tone(prefix, tmp_path):
    model, source = Forecaster.fit(), tmp_path / "forecast.onnx"
    onnx.save(model.to_onnx(), source)
    flags = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DMODEL={source}"]
    run_command(CMAKE, "-S", ROOT / "examples/c", "-B", tmp_path, *flags)
    run_command(CMAKE, "--build", tmp_path)
    tone = make_tones(steps=50, count=1, seed=3)
    text = " ".join(map(str, tone.flat))
    forecast = run_command(tmp_path / "forecaster", input=text).stdout.split()
    expected = model.predict(tone).ravel()
    np.testing.assert_allclose(np.array(forecast, float), expected, atol=1e-4)


def test_the_tutorial_quotes_the_examples_and_their_output(tutorial):
    sources = "".join(path.read_text() for path in (ROOT / "examples/plugin").iterdir())
    for snippets, text in [
        (find_snippets("cpp|tablegen|cmake|pdll"), sources),
        (find_snippets("text"), tutorial[1]),
    ]:
        assert snippets
        for snippet in snippets:
            assert " ".join(snippet.split()) in " ".join(text.split())


class NormalisedCell:
    """The plugin's operator, as an ONNX model and in NumPy."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.w, self.gain, self.bias = map(self.draw, [(4, 37, 45), (4, 37), (4, 37)])
        model = parse_model(
            """(float[N, 45] x, float[M, 37] c) => (float[N, 37] h1, float[N, 37] c1) {
              h1, c1 = com.example.NormLSTMCell <epsilon = 0.01> (x, c, w, gain, bias)
            }"""
        )
        for name in ["w", "gain", "bias"]:
            weight = numpy_helper.from_array(getattr(self, name), name)
            model.graph.initializer.append(weight)
        self.onnx = model.SerializeToString()

    def draw(self, shape):
        return self.random.normal(size=shape).astype(np.float32)

    def compute(self, x, c):
        sums = x.astype(float) @ self.w.transpose(0, 2, 1)
        sums -= sums.mean(2, keepdims=True)
        sums /= np.sqrt(sums.var(2, keepdims=True) + 0.01)
        sums = sums * self.gain[:, None] + self.bias[:, None]
        admit, emit, keep = 1 / (1 + np.exp(-sums[:3]))
        cell = keep * c + admit * np.tanh(sums[3])
        return np.array([emit * np.tanh(cell), cell])


def test_the_normalised_cell_matches_numpy(tutorial):
    cell, plugins = NormalisedCell(), [tutorial[0] / "out/NormLstm.so"]
    with pytest.raises(mxlstm.CompileError, match="NormLSTMCell"):
        mxlstm.InferenceSession(cell.onnx)
    session = mxlstm.InferenceSession(cell.onnx, plugins=plugins)
    for rows in [1, 7]:
        x, c = cell.draw((rows, 45)), cell.draw((rows, 37))
        outputs = session.run(None, dict(x=x, c=c))
        np.testing.assert_allclose(outputs, cell.compute(x, c), atol=1e-5)
    with pytest.raises(mxlstm.ModelError, match="batch sizes differ"):
        session.run(None, dict(x=x, c=c[:2]))


def test_the_normalised_layer_streams(tutorial):
    cell = NormalisedCell()
    model = onnx.load_from_string(cell.onnx)
    layer = parse_model(
        """(float[T, 2, 8] x) => (float[T, 2, 37] y) {
          y = com.example.NormLSTM <epsilon = 0.01> (x, w, gain, bias)
        }"""
    )
    layer.graph.initializer.extend(model.graph.initializer)
    x, states = cell.draw((11, 2, 8)), [np.zeros((2, 2, 37))]
    for frame in x:
        states.append(cell.compute(np.hstack([frame, states[-1][0]]), states[-1][1]))
    expected = np.array(states)[1:, 0]

    options = {"plugins": [tutorial[0] / "out/NormLstm.so"]}
    whole = mxlstm.InferenceSession(layer.SerializeToString(), **options)
    np.testing.assert_allclose(whole.run(None, {"x": x})[0], expected, atol=1e-4)
    options["stream"] = {"x": (0, 4)}
    session = mxlstm.InferenceSession(layer.SerializeToString(), **options)
    (y,) = run_in_chunks(session, {"x": x}, {"x": 0, "y": 0})
    np.testing.assert_allclose(y, expected, atol=1e-4)


def test_the_normalised_cell_has_a_derivative(tutorial):
    cell, plugins = NormalisedCell(), [tutorial[0] / "out/NormLstm.so"]
    x, c, direction = map(cell.draw, [(2, 45), (2, 37), (2, 45)])
    session = mxlstm.InferenceSession(
        cell.onnx, plugins=plugins, mode="tangent", wrt=["x"], backend="loops"
    )
    slopes = session.run(["d_h1", "d_c1"], dict(x=x, c=c, d_x=direction))
    step = 1e-6 * direction.astype(float)
    expected = (cell.compute(x + step, c) - cell.compute(x - step, c)) / 2e-6
    np.testing.assert_allclose(slopes, expected, atol=2e-5)


@pytest.mark.parametrize(
    ("library", "activations"),
    [
        ("hard.so", ["HardSigmoid", "Tanh", "Tanh"]),
        ("soft.so", ["Sigmoid", "Softsign", "Softsign"]),
    ],
)
def test_rewrites_equal_a_model_that_asks_for_them(tutorial, library, activations):
    model = onnx.load(tutorial[0] / "forecast.onnx")
    attribute = onnx.helper.make_attribute("activations", activations)
    model.graph.node[0].attribute.append(attribute)
    zeros = np.zeros((1, 3, 64), np.float32)
    feeds = dict(samples=make_tones(9, 3, seed=4).astype(np.float32), h=zeros, c=zeros)
    states = ["next_h", "next_c"]
    np.testing.assert_allclose(
        mxlstm.InferenceSession(tutorial[0] / library).run(states, feeds),
        onnxruntime.InferenceSession(model.SerializeToString()).run(states, feeds),
        atol=1e-5,
    )
