"""Settings for the whole suite. MX_TARGET, if it is set, is the suite's target."""

import os
from pathlib import Path

import pytest

# This keeps the models that the tests compile out of the user's own cache.
os.environ["MX_CACHE_DIR"] = str(Path(__file__).parents[2] / "build" / "model-cache")

# The files whose results depend on the instructions that the target has.
NUMERIC = [
    "autodiff_rules",
    "cells",
    "convolutions",
    "differential",
    "fusion",
    "onnx_graphs",
    "onnx_operators",
    "onnx_recurrent",
    "precision",
    "quantized",
    "random_graphs",
    "streams",
    "strips",
    "threads",
]


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.stem.removeprefix("test_") in NUMERIC:
            item.add_marker(pytest.mark.numeric)
