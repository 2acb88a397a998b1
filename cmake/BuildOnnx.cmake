# Builds MxOnnx from the sources in the onnx package: the messages of the file
# format, and the schemas that define some operators as functions of others.

find_package(Protobuf REQUIRED)

set(onnx_root ${MX_SITE_PACKAGES}/onnx)
set(onnx_generated ${PROJECT_BINARY_DIR}/onnx)
set(onnx_messages)
foreach(name onnx-ml onnx-data onnx-operators-ml)
  add_custom_command(
    OUTPUT ${onnx_generated}/${name}.pb.cc ${onnx_generated}/${name}.pb.h
    COMMAND protobuf::protoc --cpp_out=${PROJECT_BINARY_DIR}
            -I${MX_SITE_PACKAGES} ${onnx_root}/${name}.proto
    DEPENDS ${onnx_root}/${name}.proto)
  list(APPEND onnx_messages ${onnx_generated}/${name}.pb.cc)
endforeach()
file(GLOB_RECURSE onnx_schemas ${onnx_root}/defs/*.cc)

add_library(MxOnnx STATIC ${onnx_messages} ${onnx_schemas}
            ${onnx_root}/common/assertions.cc ${onnx_root}/common/status.cc
            ${onnx_root}/inliner/inliner.cc)
set_target_properties(MxOnnx PROPERTIES CXX_VISIBILITY_PRESET hidden
                                        EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(MxOnnx SYSTEM PUBLIC ${PROJECT_BINARY_DIR}
                                                ${MX_SITE_PACKAGES})
target_compile_definitions(
  MxOnnx PUBLIC ONNX_ML=1 ONNX_NAMESPACE=onnx ONNX_USE_LITE_PROTO=1
                __ONNX_NO_DOC_STRINGS)
target_precompile_headers(MxOnnx PRIVATE <onnx/defs/function.h>)
# The schemas are read once, if at all, and optimising them takes minutes.
target_compile_options(MxOnnx PRIVATE -w -O0 -ffunction-sections)
set_source_files_properties(
  ${onnx_messages} PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O1)
target_link_libraries(MxOnnx PUBLIC protobuf::libprotobuf-lite)
