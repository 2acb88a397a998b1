# This folder builds on its own against an installed mx. mx's own build includes
# it unchanged, and puts the result among the installed devices.
cmake_minimum_required(VERSION 3.28)
project(mx-dnnl LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(mx REQUIRED)
  set(MX_DEVICE_DIR ${PROJECT_BINARY_DIR})
endif()
find_path(DNNL_INCLUDE_DIR dnnl.hpp REQUIRED)

# The code generator, which the compiler loads.
add_mx_plugin(dnnl Generator.cpp Linalg.cpp Recurrence.cpp Translator.cpp)

# The runtime, which the compiler links into each model that uses the device.
add_library(dnnl-runtime STATIC Primitives.cpp Runtime.cpp)
target_compile_features(dnnl-runtime PRIVATE cxx_std_20)
target_compile_options(dnnl-runtime PRIVATE -O2)
target_include_directories(
  dnnl-runtime PRIVATE ${DNNL_INCLUDE_DIR}
                       $<TARGET_PROPERTY:mx::Mx,INTERFACE_INCLUDE_DIRECTORIES>)

set_target_properties(
  dnnl dnnl-runtime
  PROPERTIES POSITION_INDEPENDENT_CODE ON
             CXX_SCAN_FOR_MODULES OFF
             LIBRARY_OUTPUT_DIRECTORY ${MX_DEVICE_DIR}
             ARCHIVE_OUTPUT_DIRECTORY ${MX_DEVICE_DIR})
configure_file(dnnl.json ${MX_DEVICE_DIR}/dnnl.json COPYONLY)
