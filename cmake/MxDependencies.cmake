# Finds MLIR, Halide and Python. MLIR_DIR and Halide_DIR override the defaults,
# which are Debian's packages and the wheel in the Python environment.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "mx needs MLIR 22, but ${MLIR_DIR} has ${LLVM_VERSION}")
endif()
# The tools and their plugins must share one copy of MLIR.
set(MLIR_LINK_MLIR_DYLIB ON)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# These build the runtime's bitcode, which must be of the same LLVM.
find_program(MX_CLANG clang++ PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH
             REQUIRED)
find_program(MX_LLVM_LINK llvm-link PATHS ${LLVM_TOOLS_BINARY_DIR}
             NO_DEFAULT_PATH REQUIRED)

# When pip builds a wheel, this is not the interpreter's own site-packages.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "import onnx, pathlib; print(pathlib.Path(onnx.__file__).parents[1])"
  OUTPUT_VARIABLE MX_SITE_PACKAGES
  OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_package(Halide 21 REQUIRED CONFIG
             HINTS ${MX_SITE_PACKAGES}/halide/lib64/cmake/Halide
                   ${MX_SITE_PACKAGES}/halide/lib/cmake/Halide)
