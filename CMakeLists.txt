cmake_minimum_required(VERSION 3.28)

# mx needs LLVM 22's clang for its runtime, so that is the default for the rest.
if(NOT DEFINED ENV{CC} AND NOT DEFINED ENV{CXX} AND NOT CMAKE_TOOLCHAIN_FILE)
  find_program(CMAKE_C_COMPILER NAMES clang-22 cc)
  find_program(CMAKE_CXX_COMPILER NAMES clang++-22 c++)
endif()
project(mx VERSION 0.1.0 LANGUAGES C CXX)

# The default build keeps mx's assertions. Nearly all of a compilation is spent
# in MLIR, Halide and LLVM, so more optimisation would only slow the build.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Checked)
endif()
set(CMAKE_CXX_FLAGS_CHECKED -O1)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(MxDependencies)
include(BuildOnnx)
include(AddMx)

# An installed tree can be moved: only MLIR and Halide have fixed places. A
# wheel gives the place of Halide itself.
list(PREPEND CMAKE_INSTALL_RPATH $ORIGIN/../lib ${LLVM_LIBRARY_DIR})
if(NOT SKBUILD)
  list(APPEND CMAKE_INSTALL_RPATH $<TARGET_FILE_DIR:Halide::Halide>)
endif()

add_subdirectory(include/mx)
add_subdirectory(lib)
add_subdirectory(tools)
include(BuildDevices)
add_subdirectory(python)
if(NOT SKBUILD)
  add_subdirectory(test)
endif()
include(InstallMx)
