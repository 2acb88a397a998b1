"""The machine's limits, as measured."""

import ctypes
import os
import platform
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from .engines import PEERS

IS_X86 = platform.machine() == "x86_64"


def compile_c(source: Path, processor: str = "native") -> ctypes.CDLL:
    """Builds and loads a file, with the processor's widest vectors."""
    flags = ["-O2", "-ffp-contract=fast", "-shared", "-fPIC"]
    if IS_X86:
        flags += [f"-march={processor}", "-mprefer-vector-width=512"]
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/{processor}.so"
        subprocess.run(["clang-22", *flags, source, "-o", path], check=True)
        return ctypes.CDLL(path)


@cache
def _load_limits(processor: str) -> ctypes.CDLL:
    library = compile_c(Path(__file__).with_name("limits.c"), processor)
    library.multiplyAndAdd.argtypes = [ctypes.c_int64]
    library.sweep.argtypes = [ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64]
    library.multiplyAndAdd.restype = library.sweep.restype = ctypes.c_double
    return library


def _best_rate(work: Callable[[int], float], threads: int) -> float:
    """Returns the most work per second that threads do together."""
    rates = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(7):
            start = time.perf_counter()
            done = sum(pool.map(work, range(threads)))
            rates.append(done / (time.perf_counter() - start))
    return max(rates)


@cache
def fma_peak(threads: int, processor: str = "native") -> float:
    """Returns float32 operations per second."""
    library = _load_limits(processor)
    return _best_rate(lambda _: library.multiplyAndAdd(5_000_000), threads)


@cache
def bandwidth(size: int, threads: int) -> float:
    """Returns the bytes per second at which threads reread their parts of `size`."""
    library = _load_limits("native")
    part = size // threads
    buffers = [np.ones(part // 4 + 16, np.float32) for _ in range(threads)]
    starts = [-(-buffer.ctypes.data // 64) * 64 for buffer in buffers]
    repeats = 1 + 10**9 // part
    return _best_rate(lambda n: library.sweep(starts[n], part, repeats), threads)


def _read_cpuinfo(*keys: str) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    values = (line.partition(":")[2] for line in lines if line.startswith(keys))
    return next(values, platform.machine()).strip()


def has_feature(name: str) -> bool:
    return name in _read_cpuinfo("flags", "Features").split()


def describe(peers: Sequence[str]) -> str:
    features = ["avx2", "avx512f", "avx512_vnni", "avx512_bf16", "asimd", "asimddp"]
    return (
        f"- Processor: {_read_cpuinfo('model name')}, "
        f"{len(os.sched_getaffinity(0))} cores, with "
        f"{', '.join(filter(has_feature, features))}.\n"
        f"- Measured on one core: {fma_peak(1) / 1e9:.0f} GFLOP/s in float32, and "
        f"{bandwidth(1 << 18, 1) / 1e9:.0f} GB/s over 256 KiB.\n"
        f"- Peers: {', '.join(f'{PEERS[p]} {version(p)}' for p in peers) or 'none'}.\n"
    )
