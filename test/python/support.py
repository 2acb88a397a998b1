"""What the tests that run mx's tools share."""

import os
import re
import subprocess
import sys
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


def run_script(script, folder, **variables):
    """Returns what commands print, with `folder` as the project's root."""
    (folder / "examples").symlink_to(ROOT / "examples")
    path = [str(TOOLS), os.path.dirname(sys.executable), os.environ["PATH"]]
    environment = {**os.environ, **variables, "PATH": os.pathsep.join(path)}
    return run_command("bash", "-ec", script, cwd=folder, env=environment).stdout


def run_readme(example, folder, **variables):
    text = (ROOT / "examples" / example / "README.md").read_text()
    return run_script(
        "".join(re.findall(r"```sh\n(.*?)```", text, re.S)), folder, **variables
    )


def parse_model(graph):
    """Builds a model from a graph in ONNX's text syntax, without its name."""
    header = '<ir_version: 9, opset_import: ["": 17, "com.example": 1]>'
    return onnx.parser.parse_model(f"{header} graph {graph}")
