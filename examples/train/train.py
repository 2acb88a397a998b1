"""Teaches a small LSTM to continue a wave, with mx's derivatives and NumPy."""

import argparse
import sys
from pathlib import Path

import mxlstm
import numpy as np
import onnx
import onnx.parser
from matplotlib.figure import Figure
from numpy.typing import NDArray

Array = NDArray[np.float32]
STEPS, BATCH, HIDDEN = 40, 32, 32

GRAPH = """
<ir_version: 9, opset_import: ["" : 17]>
forecast (float[steps, batch, 1] wave) => (float[steps, 1, batch, 1] next) {
    states = LSTM(wave, lstm_w, lstm_r, lstm_b)
    next = MatMul(states, readout)
}"""


def make_model(random: np.random.Generator) -> bytes:
    model = onnx.parser.parse_model(GRAPH)
    shapes = {
        "lstm_w": (1, 4 * HIDDEN, 1),
        "lstm_r": (1, 4 * HIDDEN, HIDDEN),
        "lstm_b": (1, 8 * HIDDEN),
        "readout": (HIDDEN, 1),
    }
    for name, shape in shapes.items():
        values = random.uniform(-0.2, 0.2, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return bytes(model.SerializeToString())


def make_batch(random: np.random.Generator) -> tuple[Array, Array]:
    """Returns waves of unknown pitch and phase, and the same one step later."""
    pitch, phase = random.uniform([[0.2], [0.0]], [[1.2], [2 * np.pi]], (2, BATCH))
    waves = np.sin(np.arange(STEPS + 1)[:, None] * pitch + phase).astype(np.float32)
    return waves[:-1, :, None], waves[1:, None, :, None]


def show_progress(done: int, total: int, loss: float) -> None:
    bar = "#" * (30 * done // total)
    end = "\n" if done == total else ""
    print(f"\r[{bar:30}] {done}/{total} loss {loss:.4f}", end=end, file=sys.stderr)


def train(model: bytes, updates: int, output: Path) -> list[float]:
    """Runs Adam, writes the trained model, and returns the loss of each update."""
    forward, backward = (
        mxlstm.InferenceSession(model, mode=mode, wrt=["lstm_*", "readout"])
        for mode in ("forward", "backward")
    )
    saved_names = [port.name for port in forward.get_outputs()[1:]]
    weights = forward.get_defaults()
    moments = {name: np.zeros((2, *w.shape)) for name, w in weights.items()}
    random, losses = np.random.default_rng(1), []
    for update in range(1, updates + 1):
        wave, target = make_batch(random)
        feed = {"wave": wave} | weights
        guess, *saved = forward.run(None, feed)
        error = guess - target
        losses.append(float(np.mean(error**2)))
        feed |= dict(zip(saved_names, saved), d_next=2 * error / error.size)
        gradients = backward.run([f"d_{name}" for name in weights], feed)

        rate = 0.01 * (1 - 0.999**update) ** 0.5 / (1 - 0.9**update)
        for name, gradient in zip(weights, gradients):
            mean, square = moments[name]
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            weights[name] -= rate * mean / (np.sqrt(square) + 1e-8)
        if sys.stderr.isatty() or update == updates:
            show_progress(update, updates, losses[-1])
    forward.save_onnx(output, weights)
    return losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=1000)
    parser.add_argument("--output", type=Path, default="build/train", metavar="DIR")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    trained, plot = arguments.output / "trained.onnx", arguments.output / "loss.png"

    random = np.random.default_rng(0)
    losses = train(make_model(random), arguments.updates, trained)
    figure = Figure()
    figure.add_subplot(xlabel="update", ylabel="mean squared error").semilogy(losses)
    figure.savefig(plot)

    wave, target = make_batch(random)
    (guess,) = mxlstm.InferenceSession(trained).run(None, {"wave": wave})
    print(f"Wrote {trained} and {plot}")
    print(f"error={np.mean((guess - target) ** 2):.4f}")


if __name__ == "__main__":
    main()
