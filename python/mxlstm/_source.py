"""A model as it was when its session was created."""

import hashlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, Self

from . import _native
from ._options import PathLike

Model = PathLike | bytes | bytearray | memoryview

_SPILL_BYTES = 1 << 18
_LIBRARY_MAGIC = b"\x7fELF"


class Source:
    """A copy of a model's file and of its external data.

    A session compiles again when it is specialised or unpickled. By then the
    files may have changed, or be on another machine.
    """

    def __init__(
        self, name: str, files: Mapping[str, bytes | memoryview], path: Path | None
    ) -> None:
        #: The model's own file, among `files`.
        self.name = name
        #: Where the model was read from.
        self.path = path
        self.files: dict[str, bytes | memoryview] = {}
        #: Identifies the files' contents, and how the model's is to be read.
        self.digests = [Path(name).suffix]
        for relative, content in files.items():
            self.add(relative, content)

    @classmethod
    def read(cls, model: Model) -> Self:
        if isinstance(model, bytes | bytearray | memoryview):
            return cls("model.onnx", {"model.onnx": bytes(model)}, None)
        if not isinstance(model, str | os.PathLike):
            raise TypeError(f"a model is a path or bytes, not {type(model).__name__}")
        path = Path(model).absolute()
        with path.open("rb") as file:
            # The loader maps a library too, so it may only be replaced as a whole.
            is_library = file.peek()[:4] == _LIBRARY_MAGIC
            content = _map(file) if is_library else file.read()
        return cls(path.name, {path.name: content}, path)

    def add(self, relative: str, content: bytes | memoryview) -> None:
        self.digests.append(hashlib.sha256(content).hexdigest())
        large = isinstance(content, bytes) and len(content) > _SPILL_BYTES
        self.files[relative] = _spill(content) if large else content

    @property
    def content(self) -> bytes | memoryview:
        return self.files[self.name]

    @property
    def is_library(self) -> bool:
        return self.content[:4] == _LIBRARY_MAGIC

    @property
    def is_onnx(self) -> bool:
        is_mlir = self.name.lower().endswith(".mlir") or self.content[:4] == b"ML\xefR"
        return not self.is_library and not is_mlir

    def write(self, folder: Path) -> Path:
        """Writes the files under `folder`, and returns the model's path."""
        for relative, content in self.files.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_bytes(content)
        return folder / self.name

    def __reduce__(self) -> tuple[Any, ...]:
        files = {relative: bytes(content) for relative, content in self.files.items()}
        return Source, (self.name, files, None)


def _map(file: IO[bytes]) -> memoryview:
    return _native.map_file(file.fileno(), os.fstat(file.fileno()).st_size).data


def _spill(content: bytes | memoryview) -> bytes | memoryview:
    """Moves bytes to a nameless file if there is room for one, so that only one
    copy of the weights is resident: the library's."""
    try:
        with tempfile.TemporaryFile() as file:
            file.write(content)
            file.flush()
            return _map(file)
    except OSError:
        return content
