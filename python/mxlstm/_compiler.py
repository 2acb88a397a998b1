"""From a source to a loaded library, through the cache."""

import functools
import hashlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from . import _cache, _loader, _samples, _tools
from ._errors import CompileError, InvalidArgument, OpenInputs
from ._native import Library
from ._options import Options, PathLike, to_flags
from ._source import Model, Source

_MAX_FLAG_CHARACTERS = 8192


def compile(model: Model, output: PathLike, **options: Unpack[Options]) -> None:
    """Writes a library with its header or loader beside it, as mx-compile does."""
    add_samples(source := read(model), options)
    _run("mx-compile", source, to_flags(options), Path(output).absolute())


def read(model: Model, data_folder: PathLike | None = None) -> Source:
    """Reads a model, and the external data of an ONNX file, which lies in
    `data_folder` or else beside it."""
    source = Source.read(model)
    folder = data_folder or (source.path and source.path.parent)
    # A tensor that is stored elsewhere has an entry with this key.
    if source.is_onnx and folder and re.search(b"\x08location", source.content):
        flags = ["--list-onnx-files"]
        if data_folder:
            flags.append(f"--onnx-data-folder={data_folder}")
        files = capture("mx-translate", source, flags, in_place=not data_folder)
        for location, path in json.loads(files).items():
            source.add(os.path.normpath(location), Path(path).read_bytes())
    return source


def add_samples(source: Source, options: Options) -> None:
    """Moves the calibration from the options to the source, with which it is then
    copied, pickled and identified."""
    if (given := options.get("calibration")) is None:
        return
    if isinstance(given, str | os.PathLike):
        files = dict(_samples.read_folder(Path(given)))
    else:
        declared = describe(source, options) if source.is_onnx else {}
        ports = declared.get("inputs", []) + declared.get("overridable", [])
        files = dict(_samples.encode_feeds(given, {n: t for n, t, _ in ports}))
    if not files:
        raise InvalidArgument("calibration has no samples")
    for relative, content in files.items():
        source.add(relative, content)
    source.digests.append(repr(list(files)))
    options["calibration"] = _samples.FOLDER


def describe(source: Source, options: Mapping[str, Any]) -> Any:
    """Returns the ports and properties that an ONNX file declares."""
    flags = ["--describe-onnx", *to_flags({"plugins": options.get("plugins")})]
    return json.loads(bytes(_fetch("mx-translate", source, flags, "json").content))


def load(source: Source, flags: Sequence[str]) -> Library:
    """Loads a library, or compiles a model and loads that."""
    if source.is_library:
        return _loader.load_source(source)
    return _loader.load_entry(_fetch("mx-compile", source, flags, "model.so"))


def _fetch(tool: str, source: Source, flags: Sequence[str], name: str) -> _cache.Entry:
    """Gives the cache's entry for the file that a tool writes."""
    key = [tool, _tools.identify(), _identify_processor(), *source.digests]
    key.append(os.environ.get("MX_TARGET", ""))
    for flag in flags:
        key.append(flag)
        # Plugins, device files and response files count by their contents.
        value = flag[1:] if flag.startswith("@") else flag.split("=", 1)[-1]
        if os.path.isfile(value):
            key.append(hashlib.sha256(Path(value).read_bytes()).hexdigest())
    return _cache.fetch(key, lambda: capture(tool, source, flags, name))


def capture(
    tool: str,
    source: Source,
    flags: Sequence[str],
    name: str = "output",
    in_place: bool = False,
) -> bytes:
    """Returns the file that a tool writes for a copy of `source`, or for the file
    that it was read from."""
    with tempfile.TemporaryDirectory(prefix="mxlstm-") as scratch:
        _run(tool, source, flags, Path(scratch, name), in_place)
        return Path(scratch, name).read_bytes()


def _run(
    tool: str,
    source: Source,
    flags: Sequence[str],
    output: Path,
    in_place: bool = False,
) -> None:
    before = _identify_file(output)
    with tempfile.TemporaryDirectory(prefix="mxlstm-") as scratch:
        copy, mark = Path(scratch, "model"), Path(scratch, "open")
        model = source.path if in_place else source.write(copy)
        samples = f"--calibration={_samples.FOLDER}"
        flags = [
            f"--calibration={copy / _samples.FOLDER}" if flag == samples else flag
            for flag in flags
        ]
        arguments = [str(model), *_shorten(flags, Path(scratch)), "-o", str(output)]
        if tool == "mx-compile":
            arguments.append(f"--if-inputs-are-open={mark}")
        status, messages = _tools.run(tool, arguments, source.name)
        failure = OpenInputs if mark.exists() else CompileError
    messages = messages.replace(f"{copy}{os.sep}", "")
    # Where SIGCHLD is ignored, every status is 0.
    if status != 0 or _identify_file(output) == before:
        raise failure(messages.strip() or f"{tool} failed with status {status}")
    if messages:
        print(messages, end="", file=sys.stderr)


def _identify_file(path: Path) -> int | None:
    """A tool writes a new file and renames it, which changes this."""
    return path.stat().st_ino if os.path.exists(path) else None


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
