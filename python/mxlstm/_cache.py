"""The cache of compiled models on disk.

An entry is its content followed by that content's SHA-256, which a loader of
libraries ignores. It appears by a rename, and is checked whenever it is read.
So no writer, however it ends, leaves an entry that would be used in part.
"""

import contextlib
import fcntl
import hashlib
import os
import shutil
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ._errors import InvalidArgument

_FORMAT = "v1"
_DIGEST_BYTES = hashlib.sha256().digest_size
_DEFAULT_MEGABYTES = "2048"
_ABANDONED_SECONDS = 24 * 3600


class Entry(NamedTuple):
    content: bytes | memoryview
    #: Where it was stored, if it could be. Another process may prune it at once.
    path: Path | None


def fetch(key: Sequence[str], make: Callable[[], bytes]) -> Entry:
    """Returns the entry for `key`, calling `make` if there is none."""
    name = hashlib.sha256(repr(list(key)).encode()).hexdigest()
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("MX_CACHE_DIR") or f"{home}/mxlstm").absolute()
    folder /= _FORMAT
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / f"{name}.entry"
    with _lock(folder / f"{name}.lock"):
        if (stored := _read(path)) is not None:
            with contextlib.suppress(OSError):
                os.utime(path)
            return Entry(stored, path)
        content = make()
        try:
            _write(path, content)
        except OSError as error:
            warnings.warn(
                f"mxlstm cannot write to {folder} ({error.strerror}), so it will "
                "compile again next time; set MX_CACHE_DIR",
                stacklevel=1,
            )
            return Entry(content, None)
        _prune(folder, keep=path)
        return Entry(content, path)


@contextlib.contextmanager
def _lock(path: Path) -> Iterator[None]:
    """Makes others wait for an entry, where they would compile it too.

    This only saves work, so a file system without locks does no harm. The
    kernel releases the lock of a process that is killed.
    """
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            file = stack.enter_context(path.open("w"))
            fcntl.flock(file, fcntl.LOCK_EX)
            # Closing would not unlock it while a forked child has a copy.
            stack.callback(fcntl.flock, file, fcntl.LOCK_UN)
            stack.callback(path.unlink, missing_ok=True)
        yield


def _read(entry: Path) -> memoryview | None:
    """Returns an entry's content, if it is there and whole."""
    try:
        data = memoryview(entry.read_bytes())
    except OSError:
        return None
    content, digest = data[:-_DIGEST_BYTES], data[-_DIGEST_BYTES:]
    return content if hashlib.sha256(content).digest() == digest else None


def _write(entry: Path, content: bytes) -> None:
    with tempfile.TemporaryDirectory(suffix=".partial", dir=entry.parent) as scratch:
        partial = Path(scratch, entry.name)
        with partial.open("wb") as file:
            file.writelines([content, hashlib.sha256(content).digest()])
        partial.replace(entry)


def _prune(folder: Path, keep: Path) -> None:
    """Removes what killed writers left, and the entries least recently used."""
    limit = os.environ.get("MX_CACHE_MEGABYTES") or _DEFAULT_MEGABYTES
    if not limit.isdecimal():
        raise InvalidArgument(f"MX_CACHE_MEGABYTES is {limit!r}, not a whole number")
    room = int(limit) << 20
    # If a file vanishes meanwhile, another process is pruning too.
    with contextlib.suppress(OSError):
        for path in folder.glob("*.partial"):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(path)
        for entry in sorted(folder.glob("*.entry"), key=os.path.getmtime, reverse=True):
            room -= entry.stat().st_size
            if room < 0 and entry != keep:
                entry.unlink()
