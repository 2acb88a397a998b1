"""Writes the small models of the importer's tests into a folder, for the fuzzer."""

import sys
from pathlib import Path

import test_onnx_files
import test_onnx_graphs
import test_onnx_nodes
import test_onnx_recurrent

MAX_BYTES = 8192


def get_models():
    for name, case in test_onnx_nodes.load_cases().items():
        if "expanded" not in name and not test_onnx_nodes.is_excluded(name):
            for form in test_onnx_nodes.FORMS.values():
                yield form(case).model
    for family in test_onnx_graphs.FAMILIES:
        yield from (case.model for case in family())
    for seed in range(100):
        yield test_onnx_recurrent.draw_case(seed).model
    yield test_onnx_files.chain_functions(3, 2)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for index, model in enumerate(get_models()):
        if model.ByteSize() <= MAX_BYTES:
            (folder / f"{index}.onnx").write_bytes(model.SerializeToString())
