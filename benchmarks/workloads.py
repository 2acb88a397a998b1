"""The models that are timed: generated recurrent layers, and folders of files."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from .harness import Array, Settings


def make_model(
    nodes: list[onnx.NodeProto],
    inputs: dict[str, list[int | str]],
    outputs: dict[str, list[int | str]],
    weights: dict[str, Array],
) -> bytes:
    """Returns an ONNX file whose inputs and outputs are float32."""

    def declare(shapes: dict[str, list[int | str]]) -> list[onnx.ValueInfoProto]:
        return [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, shape in shapes.items()
        ]

    stored = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "main", declare(inputs), declare(outputs), stored)
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9
    )
    return bytes(model.SerializeToString())


@dataclass(frozen=True)
class Recurrent:
    """A stack of recurrent layers with random weights, from X to all of Y."""

    steps: int
    batch: int
    inputs: int
    hidden: int
    kind: Literal["LSTM", "GRU"] = "LSTM"
    directions: int = 1
    layers: int = 1

    @property
    def name(self) -> str:
        kind = ("Bi" if self.directions == 2 else "") + self.kind
        stack = f"×{self.layers}" if self.layers > 1 else ""
        return f"{kind}{stack} {self.steps},{self.batch},{self.inputs},{self.hidden}"

    @cached_property
    def weights(self) -> list[tuple[Array, Array, Array]]:
        """W, R and B of each layer as ONNX has them, drawn as PyTorch draws them."""
        random = np.random.default_rng(0)
        rows = (4 if self.kind == "LSTM" else 3) * self.hidden
        widths = [self.inputs] + [self.directions * self.hidden] * (self.layers - 1)

        def draw(*shape: int) -> Array:
            values = random.uniform(-1, 1, (self.directions, *shape))
            return np.asarray(values / self.hidden**0.5, np.float32)

        return [
            (draw(rows, n), draw(rows, self.hidden), draw(2 * rows)) for n in widths
        ]

    @cached_property
    def feeds(self) -> dict[str, Array]:
        shape = (self.steps, self.batch, self.inputs)
        return {"X": np.random.default_rng(1).standard_normal(shape, np.float32)}

    @property
    def flops(self) -> int:
        """The operations of the matrix products alone."""
        per_row = sum(w.size + r.size for w, r, _ in self.weights)
        return 2 * self.steps * self.batch * per_row

    @property
    def weight_bytes(self) -> int:
        return sum(array.nbytes for layer in self.weights for array in layer)

    def to_onnx(self, dynamic: bool = False, last_only: bool = False) -> bytes:
        """`last_only` returns the last hidden state instead of the sequence."""
        steps: int | str = "steps" if dynamic else self.steps
        batch: int | str = "batch" if dynamic else self.batch
        attributes: dict[str, Any] = {"hidden_size": self.hidden}
        if self.directions == 2:
            attributes["direction"] = "bidirectional"
        if self.kind == "GRU":
            attributes["linear_before_reset"] = 1

        nodes, stored, x = [], {}, "X"
        for layer, arrays in enumerate(self.weights):
            if layer > 0:
                stored["flat"] = np.array([0, 0, -1])
                nodes += [
                    helper.make_node("Transpose", [x], [x + "t"], perm=[0, 2, 1, 3]),
                    helper.make_node("Reshape", [x + "t", "flat"], [x + "f"]),
                ]
                x += "f"
            names = [f"{name}{layer}" for name in "WRB"]
            stored.update(zip(names, arrays))
            is_last = layer == self.layers - 1
            y = "Y" if is_last else f"Y{layer}"
            outputs = ["", y] if is_last and last_only else [y]
            nodes.append(
                helper.make_node(self.kind, [x, *names], outputs, **attributes)
            )
            x = y
        state = [self.directions, batch, self.hidden]
        shape = state if last_only else [steps, *state]
        return make_model(
            nodes, {"X": [steps, batch, self.inputs]}, {"Y": shape}, stored
        )


SHAPES = [
    Recurrent(16, 32, 32, 64),
    Recurrent(16, 16, 128, 256),
    Recurrent(16, 64, 128, 256),
    Recurrent(16, 128, 128, 256),
    Recurrent(1, 1, 128, 128),
    Recurrent(512, 1, 1, 32),
    Recurrent(100, 1, 64, 128),
    Recurrent(100, 1, 256, 256),
    Recurrent(50, 1, 512, 512),
    Recurrent(50, 64, 512, 512),
    Recurrent(40, 7, 41, 100),
    Recurrent(30, 3, 17, 36),
    Recurrent(100, 1, 64, 128, kind="GRU"),
    Recurrent(100, 1, 64, 128, directions=2),
    Recurrent(50, 8, 128, 128, layers=3),
]


def select(settings: Settings, shapes: list[Recurrent]) -> list[Recurrent]:
    return [shape for shape in shapes if settings.selects(shape.name)]


class Recorded(NamedTuple):
    """A model's file, and its first recorded run."""

    name: str
    file: Path | bytes
    feeds: dict[str, Array]
    expected: list[Array]


def _read_tensors(folder: Path, role: str) -> list[Array]:
    count = len(list(folder.glob(f"{role}_*.pb")))
    files = (folder / f"{role}_{index}.pb" for index in range(count))
    return [numpy_helper.to_array(onnx.load_tensor(file)).copy() for file in files]


def read_models(settings: Settings, folder: Path | None) -> Iterator[Recorded]:
    """Yields the selected models of a folder in the layout of ONNX's tests."""
    for path in sorted(folder.glob("*/model.onnx") if folder else []):
        if not settings.selects(path.parent.name):
            continue
        graph = onnx.load(path, load_external_data=False).graph
        stored = {tensor.name for tensor in graph.initializer}
        names = [value.name for value in graph.input if value.name not in stored]
        data = path.parent / "test_data_set_0"
        feeds = dict(zip(names, _read_tensors(data, "input"), strict=True))
        yield Recorded(path.parent.name, path, feeds, _read_tensors(data, "output"))
