"""What the tests that run mx's tools share."""

import subprocess
from pathlib import Path

import onnx.parser

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / "build" / "bin"


def run_command(*command, status=0, **options):
    """Runs a program, and checks its exit status."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run_tool(tool, *arguments, **options):
    return run_command(TOOLS / tool, *arguments, **options)


def parse_model(graph):
    """Builds a model from a graph in ONNX's text syntax, without its name."""
    header = '<ir_version: 9, opset_import: ["": 17, "com.example": 1]>'
    return onnx.parser.parse_model(f"{header} graph {graph}")
