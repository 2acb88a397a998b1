"""A model's inputs, outputs and metadata, as ONNX Runtime presents them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidArgument

Array = NDArray[Any]
Shape = list[int | str | None]
#: A name, numpy's name for the type, and a shape.
Port = tuple[str, str, Shape]


@dataclass
class NodeArg:
    """An input or output. An open size is its name in the model, or None."""

    name: str
    type: str
    shape: Shape

    @classmethod
    def _from_port(cls, port: Port, is_optional: bool = False) -> Self:
        name, dtype, shape = port
        spelling = {"float32": "float", "float64": "double"}.get(dtype, dtype)
        tensor = f"tensor({spelling})"
        return cls(name, f"optional({tensor})" if is_optional else tensor, list(shape))


@dataclass
class ModelMetadata:
    """What the model records about itself."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]

    @classmethod
    def _from_properties(cls, properties: Mapping[str, str]) -> Self:
        return cls(
            producer_name=properties.get("producer_name", ""),
            graph_name=properties.get("graph_name", ""),
            domain=properties.get("domain", ""),
            description=properties.get("description", ""),
            graph_description=properties.get("graph_description", ""),
            version=int(properties.get("version", 0)),
            custom_metadata_map={
                key.removeprefix("custom."): value
                for key, value in properties.items()
                if key.startswith("custom.")
            },
        )


def convert(name: str, value: Any, dtype: str) -> Array:
    """Returns an input as an aligned, contiguous array of `dtype`.

    Python's own numbers and lists have no width, so they take the input's.
    Anything else must have its type already.
    """
    try:
        array = np.asarray(value)
        if type(value) in (bool, int, float, list, tuple):
            floating = "float" in dtype
            if array.size == 0 or array.dtype.kind in ("biuf" if floating else "biu"):
                array = np.array(value, dtype)
    except (ValueError, TypeError, OverflowError, RuntimeError) as error:
        raise InvalidArgument(f"input {name!r}: {error}") from error
    if array.dtype.name != dtype:
        raise InvalidArgument(
            f"input {name!r} has type {array.dtype.name}, but the model takes {dtype}"
        )
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])
