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

from ._errors import InvalidArgument

_FORMAT = "v1"
_DIGEST_BYTES = hashlib.sha256().digest_size
_DEFAULT_MEGABYTES = "2048"
_ABANDONED_SECONDS = 24 * 3600


@contextlib.contextmanager
def fetch(key: Sequence[str], make: Callable[[], bytes]) -> Iterator[Path]:
    """Gives the path of the entry for `key`, calling `make` if there is none."""
    name = hashlib.sha256(repr(list(key)).encode()).hexdigest()
    with _open_folder(name) as folder, _lock(folder / f"{name}.lock"):
        entry = folder / f"{name}.entry"
        if _is_whole(entry):
            with contextlib.suppress(OSError):
                os.utime(entry)
        else:
            _write(entry, make())
            _prune(folder, keep=entry)
        yield entry


def read(entry: Path) -> bytes:
    return entry.read_bytes()[:-_DIGEST_BYTES]


@contextlib.contextmanager
def _open_folder(name: str) -> Iterator[Path]:
    """Gives the cache's folder, or a temporary one where that cannot serve."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("MX_CACHE_DIR") or f"{home}/mxlstm").absolute()
    folder /= _FORMAT
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.access(folder, os.W_OK) or _is_whole(folder / f"{name}.entry"):
        yield folder
        return
    warnings.warn(f"mxlstm cannot write to {folder}; set MX_CACHE_DIR", stacklevel=1)
    with tempfile.TemporaryDirectory() as temporary:
        yield Path(temporary)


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


def _is_whole(entry: Path) -> bool:
    try:
        data = memoryview(entry.read_bytes())
    except OSError:
        return False
    return hashlib.sha256(data[:-_DIGEST_BYTES]).digest() == data[-_DIGEST_BYTES:]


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
