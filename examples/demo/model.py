"""Writes the example model: an LSTM that predicts the next sample of a tone.

usage: python examples/demo/model.py forecast.onnx

The LSTM's weights are random and only its readout is fitted, which takes one
least-squares solution and no framework.
"""

import sys
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[np.float64]
UNITS = 64


def make_tones(steps: int, count: int, seed: int) -> Array:
    """Returns sine waves of random pitch and phase, as [steps, count, 1]."""
    random = np.random.default_rng(seed)
    pitch, phase = random.uniform(0.2, 0.8, count), random.uniform(0, 7, count)
    tones: Array = np.sin(np.outer(np.arange(steps), pitch) + phase)[..., None]
    return tones


@dataclass
class Forecaster:
    input_weights: Array
    recurrent_weights: Array
    bias: Array
    readout: Array

    @classmethod
    def fit(cls) -> "Forecaster":
        random = np.random.default_rng(0)
        model = cls(
            input_weights=random.normal(0, 1, (4 * UNITS, 1)),
            recurrent_weights=random.normal(0, UNITS**-0.5, (4 * UNITS, UNITS)),
            bias=random.normal(0, 0.5, 4 * UNITS),
            readout=np.zeros((UNITS, 1)),
        )
        tones = make_tones(steps=100, count=64, seed=1)
        states = model.run_lstm(tones[:-1]).reshape(-1, UNITS)
        model.readout = np.linalg.solve(
            states.T @ states + 1e-3 * np.eye(UNITS),
            states.T @ tones[1:].reshape(-1, 1),
        ).astype(np.float64)
        return model

    def run_lstm(self, samples: Array) -> Array:
        hidden = cell = np.zeros((samples.shape[1], UNITS))
        states = []
        for x in samples:
            sums = x @ self.input_weights.T + hidden @ self.recurrent_weights.T
            *gates, candidate = np.split(sums + self.bias, 4, axis=1)
            admit, emit, keep = (1 / (1 + np.exp(-gate)) for gate in gates)
            cell = keep * cell + admit * np.tanh(candidate)
            hidden = emit * np.tanh(cell)
            states.append(hidden)
        return np.array(states)

    def predict(self, samples: Array) -> Array:
        """Computes the model in NumPy, from a state of zeros."""
        return self.run_lstm(samples) @ self.readout

    def to_onnx(self) -> onnx.ModelProto:
        weights = {
            "W": self.input_weights[None],
            "R": self.recurrent_weights[None],
            "B": np.append(self.bias, np.zeros(4 * UNITS))[None],
            "readout": self.readout,
        }
        constants = [
            numpy_helper.from_array(value.astype(np.float32), name)
            for name, value in weights.items()
        ]
        constants.append(numpy_helper.from_array(np.array([1]), "direction_axis"))
        nodes = [
            helper.make_node(
                "LSTM",
                ["samples", "W", "R", "B", "", "h", "c"],
                ["directions", "next_h", "next_c"],
                "lstm",
                hidden_size=UNITS,
            ),
            helper.make_node("Squeeze", ["directions", "direction_axis"], ["states"]),
            helper.make_node("MatMul", ["states", "readout"], ["forecast"], "readout"),
        ]

        def describe(sequence: str, *states: str) -> list[onnx.ValueInfoProto]:
            shapes: dict[str, list[int | str]] = {sequence: ["steps", "batch", 1]}
            shapes |= {name: [1, "batch", UNITS] for name in states}
            return [
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
                for name, shape in shapes.items()
            ]

        graph = helper.make_graph(
            nodes,
            "forecast",
            describe("samples", "h", "c"),
            describe("forecast", "next_h", "next_c"),
            constants,
        )
        return helper.make_model_gen_version(
            graph, opset_imports=[helper.make_opsetid("", 17)]
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    onnx.save(Forecaster.fit().to_onnx(), sys.argv[1])
