# The importer and what it evaluates constants with are compiled again, with
# coverage and sanitizers. They take the place of their twins in libMx.
get_target_property(sources MxImportOnnx SOURCES)
list(TRANSFORM sources PREPEND Import/Onnx/)
foreach(name Builders Constants Elements Evaluator InterpretLinalg
             ScalarFunctions StridedTensor)
  list(APPEND sources Support/${name}.cpp)
endforeach()
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/)

add_executable(mx-onnx-fuzzer EXCLUDE_FROM_ALL Fuzzer.cpp Mutator.cpp ${sources})
# The precompiled header has no sanitizers, so sources share MLIR's in batches.
set_target_properties(
  mx-onnx-fuzzer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 11
                            EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(mx-onnx-fuzzer
                           PRIVATE ${PROJECT_SOURCE_DIR}/lib/Import/Onnx)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(mx-onnx-fuzzer PRIVATE ${sanitizers})
target_link_options(mx-onnx-fuzzer PRIVATE ${sanitizers} LINKER:--gc-sections)
target_link_libraries(mx-onnx-fuzzer PRIVATE Mx MxOnnx)
