"""Times mx beside its peers, and prints Markdown tables."""

import argparse
import importlib
import os
import pkgutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from . import machine, suites
from .engines import PEERS
from .harness import Settings, WrongOutput


def load_suite(name: str) -> ModuleType:
    return importlib.import_module(f"{suites.__name__}.{name}")


def parse_arguments(known: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(known)}")
    add("--list", action="store_true", help="describe the suites")
    add("--rows", default="", metavar="REGEX", help="run only the rows that match")
    add("--models", type=Path, metavar="DIR", help="models in ONNX's test layout")
    add("--large", type=Path, metavar="DIR", help="large models, likewise")
    add("--speech", type=Path, metavar="WAV", help="16 kHz, 16 bits, one channel")
    add("--threads", type=int, nargs="+", metavar="N", help="1 and 2 by default")
    add("--peers", nargs="*", choices=list(PEERS), help="all by default")
    add("--seconds", type=float, help="for each figure; 0 only compiles and checks")
    add("--quick", action="store_true", help="shapes, briefly, beside ONNX Runtime")
    add("--flag", action="append", default=[], help="for mx, as --flag=--target=avx2")
    add("--output", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in known]:
        parser.error(f"there is no suite {unknown[0]!r}; there are {', '.join(known)}")
    for folder in arguments.models, arguments.large:
        if folder and not any(folder.glob("*/model.onnx")):
            parser.error(f"{folder} has no folder with a model.onnx")
    return arguments


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    known.sort(key=lambda name: (name != "shapes", name != "models", name))
    arguments = parse_arguments(known)
    if arguments.list:
        for name in known:
            print(f"{name:14}{str(load_suite(name).__doc__).splitlines()[0]}")
        return 0

    quick = arguments.quick
    seconds = 0.05 if quick else Settings.seconds
    peers = ["onnxruntime"] if quick else list(PEERS)
    arguments.output.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("MX_CACHE_DIR", str(arguments.output.absolute() / "cache"))
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(
            rows=arguments.rows,
            models=arguments.models,
            large=arguments.large,
            speech=arguments.speech,
            threads=arguments.threads or ([1] if quick else [1, 2]),
            peers=peers if arguments.peers is None else arguments.peers,
            seconds=seconds if arguments.seconds is None else arguments.seconds,
            flags=arguments.flag,
            quick=quick,
            output=arguments.output,
            scratch=Path(scratch),
        )
        sections = [machine.describe(settings.peers)]
        print(sections[0], flush=True)
        try:
            for name in arguments.suites or (["shapes"] if quick else known):
                for table in load_suite(name).run(settings):
                    if table.rows:
                        sections.append(table.to_markdown())
                        print(sections[-1], flush=True)
        except WrongOutput as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
    (settings.output / "results.md").write_text("\n".join(sections))
    return 0


if __name__ == "__main__":
    sys.exit(main())
