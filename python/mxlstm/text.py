"""Hashed features of text, with no vocabulary.

hashes = Tokenizer().tokenize("win a free prize")
features = Mixer("osb").mix(hashes)
"""

import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from string import Template
from typing import Literal, Unpack
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._options import Options
from ._session import InferenceSession

__all__ = ["Mixer", "Tokenizer"]

Hashes = NDArray[np.uint32]
Text = str | bytes | bytearray | memoryview

#: Takes the unfinished bytes and whether the text ends with them. Returns the
#: tokens as (begin, end), and the number of bytes that it has finished with.
Splitter = Callable[[bytes, bool], tuple[Sequence[tuple[int, int]], int]]


def _encode(text: Text) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="surrogateescape")
    return text if isinstance(text, bytes) else bytes(memoryview(text))


class Tokenizer:
    """Turns text into one 32-bit hash per token. A `str` is taken as UTF-8.

    `regex` replaces `split` with the matches of an RE2 pattern: against
    characters if it is a `str`, and against bytes otherwise. Up to `merge_limit`
    consecutive tokens of more than `long_bytes` become one hash; 0 turns that
    off. An error, such as a token over `max_token_bytes`, drops the text.
    """

    def __init__(
        self,
        split: Literal["words", "characters"] | Splitter = "words",
        *,
        regex: str | bytes | None = None,
        hash: Literal["crm114", "xxhash"] | Callable[[bytes], int] = "crm114",
        long_bytes: int = 60,
        merge_limit: int = 1000,
        max_token_bytes: int = 1 << 24,
    ) -> None:
        splitter: object = split
        if regex is not None:
            from . import _regex

            if split != "words":
                raise ValueError("give either split or regex, not both")
            splitter = _regex.compile(_encode(regex), isinstance(regex, str))
        limits = long_bytes, merge_limit, max_token_bytes
        if min(limits) < 0:
            raise ValueError("a tokenizer's limits cannot be negative")
        self._native = _native.Tokenizer(splitter, hash, *limits)
        self._lock = threading.Lock()

    def feed(self, piece: Text) -> Hashes:
        """Continues the text, and returns the hashes that are certain so far."""
        with self._lock:
            return self._native.feed(_encode(piece), False)

    def tokenize(self, text: Text = b"") -> Hashes:
        """Returns the hashes of a whole text, or of the end of one being fed."""
        with self._lock:
            return self._native.feed(_encode(text), True)

    def reset(self) -> None:
        """Drops the text that is being fed."""
        with self._lock:
            self._native.reset()


_MIXER = Template("""
func.func @main(%hashes: tensor<?xi32> {mx.name = "hashes", mx.unsigned},
                %window: tensor<32xi32> {mx.name = "window"})
    -> (tensor<?x?xi32> {mx.name = "features", mx.unsigned},
        tensor<32xi32> {mx.name = "next"}) {
  %features, %next = text.mix [$matrices] %hashes window %window
      : (tensor<?xi32>, tensor<32xi32>) -> (tensor<?x?xi32>, tensor<32xi32>)
  return %features, %next : tensor<?x?xi32>, tensor<32xi32>
}
""")


class Mixer:
    """The op `text.mix`, compiled alone.

    Each matrix is a built-in name, or `vector: WINDOW ROWS c1 c2 ...`.
    """

    def __init__(self, *matrices: str, **options: Unpack[Options]) -> None:
        escaped = [quote(m, safe=" :").replace("%", "\\") for m in matrices or ["osb"]]
        module = _MIXER.substitute(matrices=", ".join(f'"{m}"' for m in escaped))
        options["state"] = {"next": "window"}
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "mixer.mlir")
            path.write_text(module)
            self._session = InferenceSession(path, **options)

    def feed(self, hashes: Hashes | Sequence[int]) -> Hashes:
        """Continues the text, and returns a row of features for each hash."""
        return self._session.run(None, {"hashes": hashes})[0]

    def mix(self, hashes: Hashes | Sequence[int] = ()) -> Hashes:
        """Returns the features of a whole text, or of the end of one being fed."""
        features = self.feed(hashes)
        self.reset()
        return features

    def reset(self) -> None:
        """Drops the text that is being fed."""
        self._session.reset_state()
