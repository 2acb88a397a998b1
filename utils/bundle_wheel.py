"""Makes wheels that were built on Debian self-contained, and tags them manylinux.

Plugins must find MLIR and LLVM under their own names, which auditwheel would change.
So this copies the libraries itself, with the programs that mx runs.
"""

import argparse
import importlib.metadata
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

#: What manylinux promises, and what the halide wheel brings.
PROVIDED = re.compile(r"ld-linux|lib(c|m|z|gcc_s|stdc\+\+|Halide)\.so")
#: LLVM links these for its solver and for manifests. They would add 23 MB.
UNCALLED = re.compile(r"lib(z3|icuuc)\.so")
STAND_IN = "libMxUncalled.so"
PROGRAMS = ["lld", "llvm-objcopy", "mlir-pdll"]
#: The Python and Debian packages whose sources are compiled into mx.
COMPILED_IN = ["nanobind", "onnx"], ["libxxhash-dev"]


def run(*command: str | Path, input: str | None = None) -> str:
    return subprocess.check_output(command, input=input, text=True)


def list_binaries(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            with path.open("rb") as file:
                if file.read(4) == b"\x7fELF":
                    yield path


def list_symbols(binary: Path, flag: str) -> set[str]:
    return set(run("nm", "-Dj", flag, binary).split())


class Bundle:
    """The folder of an unpacked wheel."""

    def __init__(self, root: Path, llvm: Path) -> None:
        self.package = root / "mxlstm"
        self.toolchain = self.package / "toolchain"
        self.libraries = self.toolchain / "lib"
        self.licences = next(root.glob("*.dist-info")) / "licenses"
        self.llvm = llvm
        self.uncalled: set[str] = set()

    def copy(self, source: Path, destination: Path) -> None:
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, destination)

    def add_licence(self, package: str) -> None:
        notice = Path("/usr/share/doc", package, "copyright")
        self.copy(notice, self.licences / package / notice.name)
        for text in re.findall(
            r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text()
        ):
            if Path(text).exists():
                self.copy(Path(text), self.licences / package / Path(text).name)

    def add(self, source: Path, destination: Path) -> None:
        """Copies a binary of Debian's, with its licence and what it links."""
        self.copy(source, destination)
        # dpkg may know the file under /lib or under /usr/lib.
        owner = run(
            "dpkg", "--search", "*" + str(source.resolve()).removeprefix("/usr")
        )
        self.add_licence(owner.split(":")[0])
        self.add_needs(destination)

    def add_needs(self, binary: Path) -> None:
        system = Path("/usr/lib", f"{platform.machine()}-linux-gnu")
        for name in run("patchelf", "--print-needed", binary).split():
            source = (
                self.llvm / "lib" if "MLIR" in name or "LLVM" in name else system
            ) / name
            if UNCALLED.match(name):
                defined = list_symbols(source, "--defined-only")
                self.uncalled |= defined & list_symbols(binary, "--undefined-only")
                run("patchelf", "--replace-needed", name, STAND_IN, binary)
            elif not PROVIDED.match(name) and not (self.libraries / name).exists():
                self.add(source, self.libraries / name)

        old = run("patchelf", "--print-rpath", binary).strip()
        own = "toolchain/lib" if binary.parent == self.package else "../lib"
        if binary.parent.name == "devices":
            own = "../.."
        new = [f"$ORIGIN/{own}", *(p for p in old.split(":") if p.startswith("$"))]
        if (path := ":".join(dict.fromkeys(new))) != old:
            run("patchelf", "--set-rpath", path, binary)

    def add_toolchain(self) -> None:
        for name in PROGRAMS:
            self.add(self.llvm / "bin" / name, self.toolchain / "libexec" / name)
        # Patterns in PDLL include these.
        for path in (self.llvm / "include" / "mlir").rglob("*.td"):
            self.copy(path, self.toolchain / path.relative_to(self.llvm))
        traps = [
            f"void {s}(void) {{ __builtin_trap(); }}" for s in sorted(self.uncalled)
        ]
        flags = ["-xc", "-", "-shared", "-nostdlib", "-o"]
        run(
            self.llvm / "bin/clang",
            *flags,
            self.libraries / STAND_IN,
            input="\n".join(traps),
        )

    def complete(self) -> None:
        for binary in list(list_binaries(self.package)):
            self.add_needs(binary)
        if (self.toolchain / "bin").exists():
            self.add_toolchain()
        for name in COMPILED_IN[0]:
            for file in importlib.metadata.files(name) or []:
                if file.name.startswith(("LICENSE", "NOTICE")):
                    self.copy(Path(file.locate()), self.licences / name / file.name)
        for name in COMPILED_IN[1]:
            self.add_licence(name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheels", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--llvm", type=Path, default=Path("/usr/lib/llvm-22"))
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    glibc = platform.libc_ver()[1].replace(".", "_")
    for wheel in arguments.wheels:
        with tempfile.TemporaryDirectory() as scratch:
            run(sys.executable, "-m", "wheel", "unpack", "-d", scratch, wheel)
            (root,) = Path(scratch).iterdir()
            Bundle(root, arguments.llvm).complete()
            (tags,) = root.glob("*.dist-info/WHEEL")
            tags.write_text(tags.read_text().replace("-linux_", f"-manylinux_{glibc}_"))
            print(
                run(sys.executable, "-m", "wheel", "pack", "-d", arguments.output, root)
            )


if __name__ == "__main__":
    main()
