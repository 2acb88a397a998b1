# Builds the dnnl device as a project outside this tree would, if oneDNN 2 is
# installed. Nothing else depends on it.
find_path(DNNL_INCLUDE_DIR dnnl.hpp)
find_library(DNNL_LIBRARY libdnnl.so.2)
if(NOT DNNL_INCLUDE_DIR OR NOT DNNL_LIBRARY)
  message(STATUS "oneDNN 2 was not found, so there is no dnnl device")
  return()
endif()

include(UseMx)
add_library(mx::Mx ALIAS Mx)
set(MX_DEVICE_DIR ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mx/devices)
add_subdirectory(examples/dnnl)
add_dependencies(dnnl mx-headers)
target_precompile_headers(dnnl REUSE_FROM MxPrecompiled)
# All that the plugin links with is loaded before it is.
set_target_properties(dnnl PROPERTIES SKIP_BUILD_RPATH ON DEFINE_SYMBOL "")
