"""From a source to a loaded library, through the cache."""

import functools
import hashlib
import json
import os
import platform
import re
import struct
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Unpack

from . import _cache, _native, _tools
from ._errors import CompileError, InvalidArgument, ModelError
from ._native import Library
from ._options import Options, PathLike, to_flags
from ._source import Model, Source

_MAX_FLAG_CHARACTERS = 8192


def compile(model: Model, output: PathLike, **options: Unpack[Options]) -> None:
    """Writes a library with its header or loader beside it, as mx-compile does."""
    _run("mx-compile", read(model), to_flags(options), Path(output).absolute())


def read(model: Model) -> Source:
    """Reads a model, and the external data of an ONNX file."""
    source = Source.read(model)
    # A tensor that is stored elsewhere has an entry with this key.
    if source.is_onnx and source.path and source.content.find(b"\x08location") >= 0:
        arguments = [str(source.path), "--list-onnx-files"]
        status, output = _tools.run("mx-translate", arguments, source.name)
        if status != 0:
            raise CompileError(output.strip())
        for location, path in json.loads(output).items():
            source.add(os.path.normpath(location), Path(path).read_bytes())
    return source


def describe(source: Source, options: Mapping[str, Any]) -> Any:
    """Returns the ports and properties that an ONNX file declares."""
    flags = ["--describe-onnx", *to_flags({"plugins": options.get("plugins")})]
    with _fetch("mx-translate", source, flags, "json") as entry:
        return json.loads(_cache.read(entry))


def load(source: Source, flags: Sequence[str]) -> Library:
    """Loads a library, or compiles a model and loads that."""
    if source.is_library:
        return _load_library(source)
    with _fetch("mx-compile", source, flags, "model.so") as entry:
        with entry.open("rb") as file:
            _check_architecture(file.read(64))
        return Library(bytes(entry))


def _fetch(
    tool: str, source: Source, flags: Sequence[str], name: str
) -> AbstractContextManager[Path]:
    """Gives the cache's entry for the file that a tool writes."""
    key = [tool, _tools.identify(), _identify_processor(), *source.digests]
    key.append(os.environ.get("MX_TARGET", ""))
    for flag in flags:
        key.append(flag)
        # Plugins and device files count by their contents.
        if os.path.isfile(value := flag.split("=", 1)[-1]):
            key.append(hashlib.sha256(Path(value).read_bytes()).hexdigest())
    return _cache.fetch(key, lambda: capture(tool, source, flags, name))


def capture(
    tool: str, source: Source, flags: Sequence[str], name: str = "output"
) -> bytes:
    """Returns the file that a tool writes for `source`."""
    with tempfile.TemporaryDirectory(prefix="mxlstm-") as scratch:
        _run(tool, source, flags, Path(scratch, name))
        return Path(scratch, name).read_bytes()


def _run(tool: str, source: Source, flags: Sequence[str], output: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="mxlstm-") as scratch:
        model = source.write(Path(scratch, "model"))
        arguments = [str(model), *_shorten(flags, Path(scratch)), "-o", str(output)]
        status, messages = _tools.run(tool, arguments, source.name)
    messages = messages.replace(f"{model.parent}{os.sep}", "")
    if status != 0:
        raise CompileError(messages.strip() or f"{tool} ended with status {status}")
    if messages:
        print(messages, end="", file=sys.stderr)


def _shorten(flags: Sequence[str], folder: Path) -> Iterator[str]:
    """Passes a flag that is too long for a command line in a response file."""
    for index, flag in enumerate(flags):
        if len(flag) > _MAX_FLAG_CHARACTERS:
            path = folder / f"{index}.rsp"
            path.write_bytes(os.fsencode(re.sub(r"""[\s"'\\]""", r"\\\g<0>", flag)))
            yield f"@{path}"
        else:
            yield flag


@functools.cache
def _identify_processor() -> str:
    """Returns what decides the host's code: its model, instructions and caches."""
    wanted = ("model", "cpu family", "flags", "Features", "CPU part")
    first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    sizes = sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size"))
    lines = [line for line in first.splitlines() if line.startswith(wanted)]
    return repr(lines + [size.read_text() for size in sizes])


#: The digests of the libraries that have been loaded from each path.
_versions: dict[Path, list[str]] = {}


def _load_library(source: Source) -> Library:
    _check_length(source)
    _check_architecture(source.content[:64])
    if not source.path:
        key = ["library", *source.digests]
        with _cache.fetch(key, lambda: source.content[:]) as entry:
            return Library(bytes(entry))
    # The loader knows a library by its name, and would answer for a file that
    # has been compiled again with the old one. So each version gets a spelling.
    versions = _versions.setdefault(source.path, [])
    if source.digests[1] not in versions:
        versions.append(source.digests[1])
    detour = "/." * versions.index(source.digests[1])
    return Library(os.fsencode(f"{source.path.parent}{detour}/{source.name}"))


def _check_architecture(header: bytes) -> None:
    """Refuses an ELF file that the loader would report as missing."""
    with open(_native.__file__, "rb") as native:
        if header[18:20] != native.read(20)[18:]:
            raise ModelError(f"the model was not compiled for {platform.machine()}")


def _check_length(source: Source) -> None:
    """Refuses a library that is cut short, which the loader would crash on."""
    header = source.content[:64].ljust(64, b"\xff")
    table, entry_size, entries = struct.unpack_from("<40xQ10xHH", header)
    if table + entry_size * entries > len(source.content):
        raise InvalidArgument(f"{source.path or 'the library'} is truncated")
