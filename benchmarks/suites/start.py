"""The time to a first answer, from an empty cache and from a full one."""

import importlib.util
import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..harness import Array, Settings, Table, ratio
from ..workloads import read_models

START = """
import importlib, pickle, resource, sys, time
runtime = importlib.import_module(sys.argv[1])
runtime.set_default_logger_severity(3)
feeds = pickle.load(sys.stdin.buffer)
start = time.perf_counter()
runtime.InferenceSession(sys.argv[2]).run(None, feeds)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
print([time.perf_counter() - start, peak])
"""
#: The models of rapidocr-onnxruntime, and the size of an image for each.
READERS = {"cls": (48, 192), "det": (640, 640), "rec": (48, 320)}


def list_models(settings: Settings) -> Iterator[tuple[str, Path, dict[str, Array]]]:
    for folder in settings.models, settings.large:
        for model in read_models(settings, folder):
            assert isinstance(model.file, Path)
            yield model.name, model.file, model.feeds
    # Importing the package would import OpenCV.
    package = importlib.util.find_spec("rapidocr_onnxruntime")
    for kind, size in READERS.items():
        if package and package.origin and settings.selects(f"rapidocr_{kind}"):
            (file,) = Path(package.origin).parent.glob(f"models/*_{kind}_*.onnx")
            yield f"rapidocr_{kind}", file, {"x": np.ones((1, 3, *size), np.float32)}


def start(runtime: str, file: Path, feeds: dict[str, Array], cache: str) -> list[float]:
    """Returns the seconds that a new process takes, and its compiler's megabytes."""
    printed = subprocess.check_output(
        [sys.executable, "-c", START, runtime, file],
        input=pickle.dumps(feeds),
        env=os.environ | {"MX_CACHE_DIR": cache},
    )
    return list(json.loads(printed))


def run(settings: Settings) -> Iterator[Table]:
    table = Table(
        "The first answer, in Python",
        ["Model", "Compiling (s)", "Peak MB", "Cached (ms)", "ONNX Runtime", "Cost"],
    )
    costs = []
    for name, file, feeds in list_models(settings):
        with tempfile.TemporaryDirectory(dir=settings.scratch) as cache:
            cold, peak = start("mxlstm", file, feeds, cache)
            warm, peer = (
                min(start(runtime, file, feeds, cache)[0] for _ in range(2))
                for runtime in ["mxlstm", "onnxruntime"]
            )
        costs.append(warm / peer)
        cells = [f"{value:,.0f}" for value in (peak, warm * 1e3, peer * 1e3)]
        table.add(name, f"{cold:.1f}", *cells, ratio(costs[-1]))
    table.at_most("Greatest cost of a cached start", costs, 2)
    yield table
