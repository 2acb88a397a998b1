"""Keeps the models that the tests compile out of the user's own cache."""

import os
from pathlib import Path

os.environ["MX_CACHE_DIR"] = str(Path(__file__).parents[2] / "build" / "model-cache")
