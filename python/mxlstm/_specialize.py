"""Runs a model that can only be compiled once its inputs are known."""

import os
import threading
import weakref
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from . import _compiler
from ._errors import InvalidArgument, OpenInputs
from ._native import Runner
from ._options import to_flags
from ._ports import Array, Port, convert
from ._source import Source

#: The libraries that stay loaded. The cache on disk has the others.
_MAX_VARIANTS = 32
#: A larger input is data, not a shape or a list of axes.
_MAX_CONSTANT_ELEMENTS = 64

_specializers: "weakref.WeakSet[Specializer]" = weakref.WeakSet()


def _renew_locks() -> None:
    """A forked child lacks the threads that were compiling."""
    for specializer in _specializers:
        specializer._lock = threading.Lock()


os.register_at_fork(after_in_child=_renew_locks)


class Specializer:
    """Compiles a variant for each set of shapes that it is called with.

    Where shapes are not enough, as when an input gives the axes of a reduction,
    the values of small inputs are part of a variant too.
    """

    def __init__(self, source: Source, options: Mapping[str, Any]) -> None:
        description = _compiler.describe(source, options)
        exposed = options.get("overridable") or []
        exposed = [port for port in description["overridable"] if port[0] in exposed]
        description["inputs"] += exposed
        given = options.get("constants") or {}
        inputs, self.outputs = (
            [(name, dtype, shape or []) for name, dtype, shape in description[side]]
            for side in ("inputs", "outputs")
        )
        self.inputs: list[Port] = [port for port in inputs if port[0] not in given]
        self.properties: dict[str, Any] = description["properties"]
        for key, value in self.properties.pop("custom").items():
            self.properties[f"custom.{key}"] = value
        marks = {name: "optional" for name in description["optional"]}
        marks |= {name: "overridable" for name, _, _ in exposed}
        self.properties |= {f"{kind}.{name}": "" for name, kind in marks.items()}
        self._omissible = marks.keys()
        self._seed: int | None = None
        self.flags = to_flags(options)
        self._source = source
        self._options = options
        self._constants: list[str] = []
        self._variants: dict[Hashable, Runner] = {}
        self._lock = threading.Lock()
        _specializers.add(self)

    def run(
        self, names: Sequence[str] | None, feed: Mapping[str, Any], /, **control: Any
    ) -> list[Array]:
        if not self._constants:
            try:
                runner = self._variants[(*feed, *[a.shape for a in feed.values()])]
            except (KeyError, AttributeError):
                pass
            else:
                return runner.run(names, feed, **control)
        arrays = self._check(feed)
        with self._lock:
            runner = self._find(arrays)
            rest = {n: a for n, a in arrays.items() if n not in self._constants}
        return runner.run(names, rest, **control)

    def set_seed(self, seed: int) -> None:
        """Seeds each variant, of which each has a generator of its own."""
        with self._lock:
            self._seed = seed
            for runner in self._variants.values():
                runner.set_seed(seed)

    def _check(self, feed: Mapping[str, Any]) -> dict[str, Array]:
        dtypes = {name: dtype for name, dtype, _ in self.inputs}
        feed = {
            name: value
            for name, value in feed.items()
            if value is not None or name not in self._omissible
        }
        if wrong := (feed.keys() ^ dtypes.keys()) - self._omissible:
            name = wrong.pop()
            fault = "is missing" if name in dtypes else "is unknown"
            raise InvalidArgument(f"input {name!r} {fault}; it takes {list(dtypes)}")
        arrays = {name: convert(name, feed[name], dtypes[name]) for name in feed}
        for name, _, shape in self.inputs:
            if name not in arrays:
                continue
            actual = arrays[name].shape
            # An empty shape is also how an unknown rank is shown.
            if shape and (
                len(shape) != len(actual)
                or any(
                    isinstance(s, int) and s != actual[i] for i, s in enumerate(shape)
                )
            ):
                raise InvalidArgument(
                    f"input {name!r} has shape {list(actual)}, "
                    f"but the model takes {shape}"
                )
        return arrays

    def _find(self, arrays: dict[str, Array]) -> Runner:
        key = (
            *arrays,
            *[array.shape for array in arrays.values()],
            *[arrays[name].tobytes() for name in self._constants],
        )
        if key not in self._variants:
            try:
                runner = self._compile(arrays)
            except OpenInputs:
                constants = self._choose_constants(arrays)
                if not constants:
                    raise
                self._constants += constants
                return self._find(arrays)
            if len(self._variants) == _MAX_VARIANTS:
                del self._variants[next(iter(self._variants))]
            self._variants[key] = runner
        return self._variants[key]

    def _choose_constants(self, arrays: dict[str, Array]) -> list[str]:
        """Picks the integer inputs of one element, or else the small ones."""
        small = [
            name
            for name, array in arrays.items()
            if name not in self._constants
            and array.dtype.kind in "biu"
            and array.size <= _MAX_CONSTANT_ELEMENTS
        ]
        return [name for name in small if arrays[name].size == 1] or small

    def _compile(self, arrays: dict[str, Array]) -> Runner:
        shapes = {name: array.shape for name, array in arrays.items()}
        constants = {name: arrays[name] for name in self._constants}
        flags = to_flags(
            {
                **self._options,
                "shapes": {**(self._options.get("shapes") or {}), **shapes},
                "constants": {**(self._options.get("constants") or {}), **constants},
            }
        )
        runner = Runner(_compiler.load(self._source, flags), 0)
        if self._seed is not None:
            runner.set_seed(self._seed)
        self.flags = flags
        return runner
