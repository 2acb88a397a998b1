"""Loads compiled libraries."""

import contextlib
import itertools
import os
import platform
import struct
from pathlib import Path

from . import _native
from ._cache import Entry
from ._errors import InvalidArgument, ModelError
from ._native import Library
from ._source import Source

_loads = itertools.count()
#: The digests of the libraries that have been loaded from each path.
_versions: dict[Path, list[str]] = {}


def load_source(source: Source) -> Library:
    _check_length(source)
    _check_architecture(source.content)
    if not source.path:
        return _load_from_memory(source.content)
    versions = _versions.setdefault(source.path, [])
    if source.digests[1] not in versions:
        versions.append(source.digests[1])
    return _open(source.path, versions.index(source.digests[1]))


def load_entry(entry: Entry) -> Library:
    """Prefers the file, whose pages processes share. But it may have been pruned,
    or lie where no code may run."""
    _check_architecture(entry.content)
    if entry.path:
        with contextlib.suppress(InvalidArgument):
            return Library(bytes(entry.path))
    return _load_from_memory(entry.content)


def _load_from_memory(content: bytes | memoryview) -> Library:
    with open(os.memfd_create("mxlstm"), "wb") as file:
        file.write(content)
        file.flush()
        return _open(Path(f"/proc/self/fd/{file.fileno()}"), next(_loads))


def _open(path: Path, version: int) -> Library:
    """The loader knows a library by its name, and would answer for a new file with
    the old one. So each version of a path gets a spelling, made of its bits."""
    detour = f"{version:b}".lstrip("0").replace("0", "/").replace("1", "/.")
    return Library(os.fsencode(f"{path.parent}{detour}/{path.name}"))


def _check_architecture(content: bytes | memoryview) -> None:
    """Refuses an ELF file that the loader would report as missing."""
    with open(_native.__file__, "rb") as native:
        if content[18:20] != native.read(20)[18:]:
            raise ModelError(f"the model was not compiled for {platform.machine()}")


def _check_length(source: Source) -> None:
    """Refuses a library that is cut short, which the loader would crash on."""
    header = bytes(source.content[:64]).ljust(64, b"\xff")
    table, entry_size, entries = struct.unpack_from("<40xQ10xHH", header)
    if table + entry_size * entries > len(source.content):
        raise InvalidArgument(f"{source.path or 'the library'} is truncated")
