find_package(Protobuf REQUIRED)

set(proto ${MX_SITE_PACKAGES}/onnx/onnx-ml.proto)
add_custom_command(
  OUTPUT onnx-ml.pb.cc onnx-ml.pb.h
  COMMAND protobuf::protoc --cpp_out=. -I${MX_SITE_PACKAGES}/onnx ${proto}
  DEPENDS ${proto})
set_source_files_properties(onnx-ml.pb.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_OPTIONS "-w;-fvisibility=hidden")

mx_add_component(
  MxImportOnnx
  Describe.cpp
  Expr.cpp
  Import.cpp
  Importer.cpp
  Model.cpp
  Node.cpp
  OperatorTable.cpp
  Operators/Activations.cpp
  Operators/Arithmetic.cpp
  Operators/Contractions.cpp
  Operators/Convolutions.cpp
  Operators/Gather.cpp
  Operators/If.cpp
  Operators/Layout.cpp
  Operators/LoopBuilder.cpp
  Operators/Loops.cpp
  Operators/Normalization.cpp
  Operators/Pooling.cpp
  Operators/Quantized.cpp
  Operators/Recurrent.cpp
  Operators/Reductions.cpp
  Operators/Regions.cpp
  Operators/Scatter.cpp
  Operators/Sequences.cpp
  Operators/Shapes.cpp
  Operators/Signal.cpp
  Operators/Windows.cpp
  ParseModel.cpp
  ReadModel.cpp
  ReadTensor.cpp
  Rearrange.cpp
  Sizes.cpp
  Tensors.cpp
  onnx-ml.pb.cc
  LINK protobuf::libprotobuf-lite)
target_include_directories(MxImportOnnx PRIVATE .)
target_include_directories(MxImportOnnx SYSTEM
                           PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
