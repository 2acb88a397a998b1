#!/bin/bash
# usage: cmake/setup.sh GROUP...
#
# Installs what is missing of the groups build, test, lint, bench, wheels and
# packages: Debian's packages from the list below, and into .venv the Python
# packages that pyproject.toml pins. With MLIR_DIR or Halide_DIR set, that one is
# left alone.
set -euo pipefail
cd "$(dirname "$0")/.."

list_debian_packages() {
  case $1 in
  build)
    echo g++ ninja-build python3 python3-dev python3-venv
    echo libprotobuf-dev protobuf-compiler libre2-dev libxxhash-dev libdnnl-dev
    echo libmimalloc-dev
    [[ -n ${MLIR_DIR:-} ]] ||
      echo libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools clang-22 lld-22 \
        libclang-rt-22-dev
    ;;
  test)
    echo git qemu-user libc6-dev-arm64-cross libgcc-s1-arm64-cross
    echo nodejs node-typescript chromium fonts-dejavu-core
    echo qemu-system-arm gcc-arm-none-eabi libnewlib-arm-none-eabi
    [[ $(uname -m) != x86_64 ]] || echo wine wine64 gcc-mingw-w64-x86-64-win32
    ;;
  wheels) echo debootstrap patchelf ;;
  lint) echo git clang-format-22 clang-tidy-22 ;;
  esac
}

install_debian_packages() {
  local missing=() package sudo=()
  if ! command -v apt-get >/dev/null; then
    echo "setup: there is no apt-get here; assuming the equivalents of: $*"
    return
  fi
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>&1) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "setup: installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
  "${sudo[@]}" apt-get update -qq ||
    echo "setup: some package lists could not be updated"
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Prints the pins of a group that .venv does not have.
list_missing_pins() {
  .venv/bin/python - "$1" <<'PYTHON'
import importlib.metadata, os, re, sys, tomllib

with open("pyproject.toml", "rb") as file:
    pins = tomllib.load(file)["dependency-groups"].get(sys.argv[1], [])
for pin in pins:
    name, version = re.sub(r"\[.*\]", "", pin).split("==")
    found = importlib.metadata.distributions(name=name)
    if version not in {package.version.split("+")[0] for package in found}:
        if name != "halide" or not os.environ.get("Halide_DIR"):
            print(pin)
PYTHON
}

install_pins() {
  local pins
  pins=$(list_missing_pins "$1")
  [[ -n $pins ]] || return 0
  mapfile -t pins <<<"$pins"
  echo "setup: installing in .venv: ${pins[*]}"
  .venv/bin/python -m pip install --quiet --disable-pip-version-check \
    "${@:2}" "${pins[@]}"
}

# Debian has no C library this old. Without it, the tests that need it are skipped.
install_old_glibc() {
  [[ ! -d .venv/glibc-2.28 ]] && command -v micromamba >/dev/null || return 0
  echo "setup: installing in .venv: sysroot_linux-64=2.28"
  micromamba create -qy -p "$PWD/.venv/glibc-2.28" -c conda-forge sysroot_linux-64=2.28
}

read -ra packages <<<"$(for group; do list_debian_packages "$group"; done | xargs)"
install_debian_packages "${packages[@]}"

if [[ ! -x .venv/bin/pip ]]; then
  echo "setup: creating .venv"
  "${PYTHON:-python3}" -m venv .venv
fi
for group; do
  install_pins "$group"
  install_pins "$group-data" --no-deps
  [[ $group != test ]] || install_old_glibc
done
