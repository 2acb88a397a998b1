"""Trains a spam filter with mx's adjoint, compiles it, and tests the library."""

import argparse
import math
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import Template
from typing import Any

import corpus
import mxlstm
import numpy as np
from mxlstm.text import Tokenizer
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
BATCH = 16
#: Training reads no more of a text than this, so that a batch stays small.
MAX_STEPS = 1024
#: Each row of the table is seldom read, so it learns faster than other weights.
TABLE_RATE, RATE = 0.03, 0.003
#: The share of characters that training replaces, so that no one gram decides.
NOISE = 0.1
#: The share of hidden units that each batch is scored without.
DROPOUT = 0.5

Array = NDArray[Any]
Arrays = dict[str, Array]


def write_model(entry: str, path: Path, weights: Arrays) -> Path:
    """Joins the network with an entry function, and fills in its weights."""
    text = (HERE / "network.mlir").read_text() + (HERE / entry).read_text()
    digits = {name: "0x" + array.tobytes().hex() for name, array in weights.items()}
    path.write_text(Template(text).substitute(digits))
    return path


def initialize(rng: np.random.Generator) -> Arrays:
    weights = {
        # A gram that training never sees stays at zero, and so says nothing.
        "table": np.zeros((65536, 16)),
        "w": rng.uniform(-0.2, 0.2, (128, 16)),
        "r": rng.uniform(-0.2, 0.2, (128, 32)),
        "bias": np.zeros(128),
        "readout": rng.uniform(-0.2, 0.2, 32),
        "offset": np.zeros(()),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def draw_batches(
    texts: Sequence[Array], signs: Array, rng: np.random.Generator
) -> Iterator[Arrays]:
    """Yields each text once, beside others of about its length."""
    lengths = np.array([min(len(text), MAX_STEPS) for text in texts], np.int32)
    order = np.argsort(lengths * rng.uniform(0.3, 1.0, len(texts)))
    for start in rng.permutation(range(0, len(texts), BATCH)):
        rows = order[start : start + BATCH]
        hashes = np.zeros((lengths[rows].max(), len(rows)), np.uint32)
        for column, row in enumerate(rows):
            hashes[: lengths[row], column] = texts[row][:MAX_STEPS]
        hashes[rng.random(hashes.shape) < NOISE] = 0
        yield {"hashes": hashes, "lengths": lengths[rows], "signs": signs[rows]}


class Adam:
    """Kingma and Ba's optimiser, for one array, which it updates in place."""

    def __init__(self, weight: Array, rate: float) -> None:
        self.weight, self.rate = np.atleast_2d(weight), rate
        self.mean, self.square = np.zeros((2, *self.weight.shape), np.float32)
        self.steps = 0

    def step(self, gradient: Array, decay: float) -> None:
        gradient = np.atleast_2d(gradient)
        # A batch reads few rows of the table, and the others are left alone.
        rows = np.flatnonzero(np.einsum("ij,ij->i", gradient, gradient))
        self.steps += 1
        self.mean[rows] = mean = 0.9 * self.mean[rows] + 0.1 * gradient[rows]
        square = 0.999 * self.square[rows] + 0.001 * gradient[rows] ** 2
        self.square[rows] = square
        rate = (
            self.rate * decay * math.sqrt(1 - 0.999**self.steps) / (1 - 0.9**self.steps)
        )
        self.weight[rows] -= rate * mean / (np.sqrt(square) + 1e-8)


def train(texts: Sequence[Array], is_spam: Array, epochs: int, seed: int) -> Arrays:
    rng = np.random.default_rng(seed)
    weights = initialize(rng)
    with tempfile.TemporaryDirectory() as scratch:
        model = write_model("loss.mlir", Path(scratch, "loss.mlir"), {})
        adjoint = mxlstm.InferenceSession(model, mode="adjoint", wrt=list(weights))
    wanted = ["loss", *(f"d_{name}" for name in weights)]
    optimizers = [
        Adam(w, TABLE_RATE if n == "table" else RATE) for n, w in weights.items()
    ]
    signs = np.where(is_spam, 1, -1).astype(np.float32)

    for epoch in range(epochs):
        total = 0.0
        for batch in draw_batches(texts, signs, rng):
            batch["d_loss"] = np.full_like(batch["signs"], 1 / BATCH)
            kept = (rng.random(32) >= DROPOUT) / np.float32(1 - DROPOUT)
            batch["readout"] = weights["readout"] * kept
            losses, *gradients = adjoint.run(wanted, weights | batch)
            gradients[list(weights).index("readout")] *= kept
            for optimizer, gradient in zip(optimizers, gradients, strict=True):
                optimizer.step(gradient, 1 - epoch / epochs)
            total += losses.sum()
        print(f"epoch {epoch + 1}/{epochs}: loss {total / len(texts):.4f}", flush=True)
    return weights


def measure(predicted: Array, actual: Array) -> tuple[float, float]:
    """Returns the accuracy, and Matthews's correlation coefficient."""
    varies = predicted.std() > 0 and actual.std() > 0
    correlation = np.corrcoef(predicted, actual)[0, 1] if varies else 0.0
    return float(np.mean(predicted == actual)), float(correlation)


def run(arguments: argparse.Namespace) -> None:
    messages = corpus.read(arguments.corpus)
    split = len(messages) * 3 // 4 if arguments.train is None else arguments.train
    if not 0 < split < len(messages):
        raise ValueError(
            f"cannot train on {split} of {len(messages)} messages and test on the rest"
        )
    if arguments.epochs < 1:
        raise ValueError("--epochs must be at least 1")
    is_spam = np.array([message.is_spam for message in messages])
    if len(set(is_spam[:split])) < 2:
        raise ValueError(f"the first {split} messages must include spam and ham")
    arguments.output.mkdir(parents=True, exist_ok=True)
    tokenizer = Tokenizer("characters")
    texts = [tokenizer.tokenize(message.text) for message in messages]

    print(f"training on {split} messages, testing on {len(messages) - split}")
    weights = train(texts[:split], is_spam[:split], arguments.epochs, arguments.seed)
    library = arguments.output / "spam.so"
    mxlstm.compile(
        write_model("filter.mlir", library.with_suffix(".mlir"), weights), library
    )
    print(f"wrote {library}")

    spam_filter = mxlstm.InferenceSession(library)
    scores = [spam_filter.run(None, {"hashes": text})[0][0] for text in texts[split:]]
    accuracy, correlation = measure(np.array(scores) > 0, is_spam[split:])
    print(f"accuracy={accuracy:.4f} mcc={correlation:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "corpus",
        nargs="?",
        type=Path,
        default=HERE / "sample.tsv",
        help="label<TAB>text lines, or a .csv of those columns",
    )
    add("--train", type=int, metavar="N", help="train on the first N (three quarters)")
    add("--epochs", type=int, default=6)
    add("--seed", type=int, default=0)
    add("--output", type=Path, default=Path("build/spam"), help="the library's folder")
    try:
        run(parser.parse_args())
    except (OSError, ValueError, mxlstm.Error) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
