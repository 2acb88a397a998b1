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

# These touch every weight, so they are optimised in debug builds too.
set_source_files_properties(
  InterpretLinalg.cpp ScalarFunctions.cpp StridedTensor.cpp
  PROPERTIES COMPILE_OPTIONS "-O2;-fno-semantic-interposition"
             SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(
  Files.cpp PROPERTIES COMPILE_DEFINITIONS
                       MX_LLVM_TOOLS_DIR="${LLVM_TOOLS_BINARY_DIR}")
list(GET MLIR_INCLUDE_DIRS 0 mlir_include_dir)
set_source_files_properties(
  Patterns.cpp PROPERTIES COMPILE_DEFINITIONS
                          MX_MLIR_INCLUDE_DIR="${mlir_include_dir}")
