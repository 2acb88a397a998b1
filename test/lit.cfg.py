# ruff: noqa: F821
"""Configures lit, which defines `config` before it runs this file."""

import os
import platform

import lit.formats

config.name = "mx"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "python"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.mx_build_dir, "test")
config.substitutions.append(("%python", config.python))
processor = "X86" if platform.machine() == "x86_64" else "AArch64"
config.substitutions.append(("%{processor}", processor))
config.environment["MX_TARGET"] = os.environ.get("MX_TARGET", "")
config.environment["PATH"] = os.pathsep.join(
    [
        os.path.join(config.mx_build_dir, "bin"),
        config.llvm_tools_dir,
        os.environ["PATH"],
    ]
)
