mx_add_component(
  MxSupport
  Builders.cpp
  Canonicalize.cpp
  Constants.cpp
  Elements.cpp
  Evaluator.cpp
  Files.cpp
  Interface.cpp
  InterpretLinalg.cpp
  Locations.cpp
  Loops.cpp
  Patterns.cpp
  Progress.cpp
  Precision.cpp
  ScalarFunctions.cpp
  Signature.cpp
  StridedTensor.cpp
  Timeline.cpp
  Views.cpp)

# This copies every weight, so it is optimised in debug builds too.
set_source_files_properties(
  StridedTensor.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(
  Files.cpp PROPERTIES COMPILE_DEFINITIONS
                       MX_LLVM_TOOLS_DIR="${LLVM_TOOLS_BINARY_DIR}")
list(GET MLIR_INCLUDE_DIRS 0 mlir_include_dir)
set_source_files_properties(
  Patterns.cpp PROPERTIES COMPILE_DEFINITIONS
                          MX_MLIR_INCLUDE_DIR="${mlir_include_dir}")
