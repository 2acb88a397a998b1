"""The feeds that `precision="auto"` is judged on, as files for the compiler."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import InvalidArgument
from ._ports import Array, convert
from ._values import OrtValue

#: Where the samples are among a source's files.
FOLDER = "mx.calibration"

Files = Iterator[tuple[str, bytes]]


def read_folder(folder: Path) -> Files:
    for path in sorted([*folder.iterdir(), *folder.glob("*/*")]):
        if path.name.lower().startswith("input_"):
            yield f"{FOLDER}/{path.relative_to(folder)}", path.read_bytes()


def encode_feeds(feeds: Iterable[Any], dtypes: Mapping[str, str]) -> Files:
    """`dtypes` has the types of the model's inputs, if they are known."""
    for number, feed in enumerate(feeds):
        if not isinstance(feed, Mapping):
            raise InvalidArgument("calibration must be a list of feeds, each a dict")
        for index, (name, value) in enumerate(feed.items()):
            if dtypes and name not in dtypes:
                raise InvalidArgument(
                    f"calibration[{number}] has {name!r}, but the model's inputs "
                    f"are {list(dtypes)}"
                )
            array = convert(name, value, dtypes[name]) if dtypes else np.asarray(value)
            path = f"{FOLDER}/test_data_set_{number}/input_{index}.pb"
            yield path, _encode(name, array)


def _encode(name: str, array: Array) -> bytes:
    """Returns an ONNX `TensorProto`."""

    def number(value: int) -> bytes:
        rest = value >> 7
        return bytes([value & 127 | 128]) + number(rest) if rest else bytes([value])

    sizes = b"".join(b"\x08" + number(size) for size in array.shape)
    kind = b"\x10" + number(OrtValue(array).element_type())
    text, data = name.encode(), array.tobytes()
    tail = b"\x42" + number(len(text)) + text + b"\x4a" + number(len(data)) + data
    return sizes + kind + tail
