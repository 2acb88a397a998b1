"""Default tokens with OSB mixing, beside a loop that takes a token at a time."""

import ctypes
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics

import mxlstm
import numpy as np
from mxlstm._tools import TOOLCHAIN

from ..harness import Array, Settings, Table, check, ratio, time_calls

MIXER = """
func.func @main(%hashes: tensor<?xi32> {mx.name = "hashes", mx.unsigned},
                %window: tensor<5xi32> {mx.name = "window"})
    -> (tensor<?x8xi32> {mx.name = "features"}, tensor<5xi32> {mx.name = "next"}) {
  %features, %next = text.mix ["osb"] %hashes window %window
      : (tensor<?xi32>, tensor<5xi32>) -> (tensor<?x8xi32>, tensor<5xi32>)
  return %features, %next : tensor<?x8xi32>, tensor<5xi32>
}
"""
BURST = 256


def _random_words(longest: int) -> bytes:
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, longest + 1, 2_000_000 // longest)
    letters = rng.integers(ord("a"), ord("z") + 1, (sizes + 1).sum(), np.uint8)
    letters[np.cumsum(sizes + 1) - 1] = ord(" ")
    return bytes(letters)


def _make_texts() -> dict[str, bytes]:
    # The plain loop merges no long tokens, so the manual loses its rulers.
    words = " ".join(topics.values()).split()
    return {
        "Text: Python's manual": " ".join(
            w for w in words if len(w.encode()) <= 60
        ).encode(),
        "Text: words of 1 to 8 letters": _random_words(8),
        "Text: words of 1 to 30 letters": _random_words(30),
    }


def _build(settings: Settings) -> ctypes.CDLL:
    folder = settings.scratch
    (folder / "mixer.mlir").write_text(MIXER)
    mixer, output = folder / "mixer.a", folder / "text.so"
    mxlstm.compile(
        folder / "mixer.mlir", mixer, state={"next": "window"}, flags=settings.flags
    )
    flags = [
        "-O3",
        "-march=native",
        "-shared",
        "-fPIC",
        f"-I{folder}",
        f"-I{TOOLCHAIN}/include",
    ]
    inputs = [
        Path(__file__).with_suffix(".c"),
        mixer,
        TOOLCHAIN / "lib/libMxTokenizer.a",
    ]
    subprocess.run(["clang-22", *flags, *inputs, "-o", output], check=True)
    library = ctypes.CDLL(str(output))
    for function in library.run_mx, library.run_plain:
        function.argtypes = [
            ctypes.c_char_p,
            ctypes.c_size_t,
            ctypes.c_void_p,
            ctypes.c_size_t,
        ]
        function.restype = ctypes.c_size_t
    return library


def run(settings: Settings) -> Iterator[Table]:
    texts = {
        name: text for name, text in _make_texts().items() if settings.selects(name)
    }
    if not texts:
        return
    library = _build(settings)

    def extract(loop: str, text: bytes, rows: Array, mask: int) -> Array:
        return rows[: getattr(library, loop)(text, len(text), rows.ctypes.data, mask)]

    table = Table(
        "Text features, in MB/s on one core", ["Input", "mx", "Plain loop", "Ratio"]
    )
    rates, ratios = [], []
    for name, text in texts.items():
        loops = ["run_mx", "run_plain"]
        ours, plain = (
            extract(loop, text, np.empty((len(text), 8), np.uint32), -1)
            for loop in loops
        )
        check(name, [ours], [plain], tolerance=0)
        rows = np.empty((2 * BURST, 8), np.uint32)
        calls = {loop: partial(extract, loop, text, rows, BURST - 1) for loop in loops}
        times = time_calls(calls, settings.seconds)
        rate, baseline = (len(text) / times[loop] / 1e6 for loop in loops)
        rates.append(rate)
        ratios.append(rate / baseline)
        table.add(name, f"{rate:,.0f}", f"{baseline:,.0f}", ratio(ratios[-1]))
    table.at_least("Lowest rate", rates, 300)
    table.at_least("Lowest ratio", ratios, 2)
    yield table
