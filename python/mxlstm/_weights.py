"""Changes to an ONNX file. These need the `onnx` package."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._errors import InvalidArgument
from ._options import PathLike
from ._source import Source


def _parse(source: Source) -> Any:
    import onnx

    if not source.is_onnx:
        raise InvalidArgument("only an ONNX model has weights and sizes to replace")
    return onnx.load_from_string(bytes(source.content))


def _list_tensors(graph: Any) -> Iterator[tuple[str, Any]]:
    """Yields the initializers and constants of a graph and its subgraphs."""
    yield from ((tensor.name, tensor) for tensor in graph.initializer)
    for node in graph.node:
        for attribute in node.attribute:
            if node.op_type == "Constant" and attribute.name == "value":
                yield node.output[0], attribute.t
            yield from _list_tensors(attribute.g)


def _replace(model: Any, weights: Mapping[str, ArrayLike]) -> None:
    import onnx

    unwritten = set(weights)
    for name, tensor in _list_tensors(model.graph):
        if name not in unwritten:
            continue
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
        value = np.asarray(weights[name], dtype)
        if value.shape != tuple(tensor.dims):
            raise InvalidArgument(
                f"weight {name!r} has the shape {tuple(tensor.dims)}, not {value.shape}"
            )
        tensor.CopyFrom(onnx.numpy_helper.from_array(value, tensor.name))
        unwritten.discard(name)
    if unwritten:
        raise InvalidArgument(f"the model has no weight {min(unwritten)!r}")


def substitute(source: Source, weights: Mapping[str, ArrayLike]) -> bytes:
    """Returns the model's own file, with these weights in it."""
    _replace(model := _parse(source), weights)
    return bytes(model.SerializeToString())


def find_denoted(source: Source) -> dict[str, list[str]]:
    """Returns what each size of each input denotes, in lower case."""
    return {
        port.name: [size.denotation.lower() for size in port.type.tensor_type.shape.dim]
        for port in _parse(source).graph.input
    }


def write_copy(
    source: Source, weights: Mapping[str, ArrayLike], path: PathLike
) -> None:
    import onnx

    _replace(model := _parse(source), weights)
    with tempfile.TemporaryDirectory() as folder:
        source.write(Path(folder))
        onnx.load_external_data_for_model(model, folder)

    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder) / target.name
        draft.write_bytes(model.SerializeToString())
        os.replace(draft, target)
