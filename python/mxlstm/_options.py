"""Keyword arguments, and the flags of mx-compile that they stand for."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

PathLike = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """How to compile a model. None leaves an option at its default."""

    #: Fixes the shapes of inputs. A size of None, -1 or a name stays dynamic.
    shapes: Mapping[str, Sequence[int | str | None] | str] | None
    #: Turns inputs into constants.
    constants: Mapping[str, ArrayLike] | None
    #: Keeps each output inside the model, as an input of the next call.
    state: Mapping[str, str] | None
    #: Takes each input in chunks, given as its axis of time and a chunk's frames.
    stream: Mapping[str, tuple[int, int]] | None
    #: Lets `run_streams` advance many streams with one pass over the weights.
    batch_streams: bool | None
    #: The initializers that a call may override, beside those that the file offers.
    overridable: Sequence[str] | None
    threads: int | None
    #: A processor, or several with commas between them.
    target: str | None
    #: The system that `compile` writes a library for.
    os: Literal["linux", "windows", "macos"] | None
    backend: Literal["halide", "loops"] | None
    mode: Literal["primal", "tangent", "adjoint", "forward", "backward"] | None
    #: The inputs and weights to differentiate by, as names or wildcards.
    wrt: Sequence[str] | None
    #: Makes an adjoint repeat its loops, and store far less.
    checkpoint: bool | None
    precision: Literal["f32", "f16", "bf16", "int8", "auto"] | None
    #: For `precision="auto"`: the feeds of one stream, or a folder that has them.
    calibration: Sequence[Mapping[str, ArrayLike]] | PathLike | None
    #: The greatest difference from float32, or a relative error such as "1%".
    max_error: float | str | None
    #: The nodes that `precision` leaves alone, as names or wildcards.
    keep_f32: Sequence[str] | None
    #: A built-in device's name, or the path of a device file.
    device: PathLike | None
    #: The paths of plugin libraries.
    plugins: Sequence[PathLike] | None
    #: The paths of PDLL files.
    patterns: Sequence[PathLike] | None
    #: Further flags for mx-compile, each as `--name` or `--name=value`.
    flags: Sequence[str] | None


def _listed(values: Any) -> list[Any]:
    return [values] if isinstance(values, str | os.PathLike) else list(values)


def _shape(shape: Sequence[int | str | None] | str) -> str:
    if isinstance(shape, str):
        return shape
    return "x".join(
        "?" if size in (None, -1) or isinstance(size, str) else str(size)
        for size in shape
    )


def _elements(value: ArrayLike) -> str:
    elements = np.ravel(value).tolist()
    return ",".join(str(int(e) if isinstance(e, bool) else e) for e in elements)


def _chunks(name: str, value: Any) -> str:
    if np.shape(value) != (2,):
        raise TypeError(f"stream[{name!r}] must be (axis, chunk), not {value!r}")
    return f"--stream={name}:{value[0]}={value[1]}"


def _file(value: PathLike) -> str:
    """Spells a path so that it outlasts a change of folder, and a name as it is."""
    return os.path.abspath(value) if os.path.isfile(value) else os.fspath(value)


#: The flags for each option's value.
_FLAGS: dict[str, Callable[[Any], list[str]]] = {
    "shapes": lambda v: [f"--shape={name}={_shape(v[name])}" for name in sorted(v)],
    "constants": lambda v: [f"--const={n}={_elements(v[n])}" for n in sorted(v)],
    "state": lambda v: [f"--state={output}={v[output]}" for output in v],
    "stream": lambda v: [_chunks(name, v[name]) for name in sorted(v)],
    "batch_streams": lambda v: ["--batch-streams"] if v else [],
    "overridable": lambda v: [f"--overridable={name}" for name in _listed(v)],
    "threads": lambda v: [f"--threads={v}"] if v != 1 else [],
    "target": lambda v: [f"--target={v}"],
    "os": lambda v: [f"--os={v}"],
    "backend": lambda v: [f"--backend={v}"],
    "mode": lambda v: [f"--mode={v}"] if v != "primal" else [],
    "wrt": lambda v: [f"--wrt={name}" for name in _listed(v)],
    "checkpoint": lambda v: ["--checkpoint"] if v else [],
    "precision": lambda v: [f"--precision={v}"] if v != "f32" else [],
    "calibration": lambda v: [f"--calibration={v}"],
    "max_error": lambda v: [f"--max-error={v}"],
    "keep_f32": lambda v: [f"--keep-f32={name}" for name in _listed(v)],
    "device": lambda v: [f"--device={_file(v)}"],
    "plugins": lambda v: [f"--plugin={_file(path)}" for path in _listed(v)],
    "patterns": lambda v: [f"--patterns={_file(path)}" for path in _listed(v)],
    "flags": _listed,
}


def to_flags(options: Mapping[str, Any]) -> list[str]:
    """Returns the flags in an order that does not depend on the caller's."""
    if unknown := sorted(options.keys() - _FLAGS.keys()):
        raise TypeError(f"unknown option {unknown[0]!r}; there are {list(_FLAGS)}")
    # A constant's flag lists its elements, which only imply a vector's shape.
    constants = options.get("constants") or {}
    shapes = {n: np.shape(v) for n, v in constants.items() if np.ndim(v) > 1}
    options = {**options, "shapes": {**shapes, **(options.get("shapes") or {})}}
    return [
        flag
        for name, spell in _FLAGS.items()
        if options.get(name) is not None
        for flag in spell(options[name])
    ]
