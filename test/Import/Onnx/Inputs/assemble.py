"""usage: assemble.py TEST FOLDER

Writes each graph of a test, in ONNX's text syntax, to FOLDER/NAME.onnx.
"""

import sys
from pathlib import Path

import onnx.parser

HEADER = '<ir_version: 10, opset_import: ["": 20]>'

test, folder = map(Path, sys.argv[1:])
folder.mkdir(parents=True, exist_ok=True)
for text in test.read_text().split("# -----")[1:]:
    model = onnx.parser.parse_model(HEADER + text)
    onnx.save(model, folder / f"{model.graph.name}.onnx")
