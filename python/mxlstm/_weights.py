"""Writing trained weights back to ONNX."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ._errors import InvalidArgument
from ._options import PathLike
from ._source import Source


def write_copy(
    source: Source, weights: Mapping[str, ArrayLike], path: PathLike
) -> None:
    import onnx

    if not source.is_onnx:
        raise InvalidArgument("weights can be written back only to an ONNX model")
    with tempfile.TemporaryDirectory() as folder:
        model = onnx.load(source.write(Path(folder)), format="protobuf")

    unwritten = set(weights)
    for tensor in model.graph.initializer:
        if (name := tensor.name) not in weights:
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

    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder) / target.name
        draft.write_bytes(model.SerializeToString())
        os.replace(draft, target)
