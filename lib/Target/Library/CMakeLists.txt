mx_add_component(
  MxTargetLibrary
  DeviceLinker.cpp
  Embedded.cpp
  Features.cpp
  Header.cpp
  Linker.cpp
  Object.cpp
  Partition.cpp
  Program.cpp
  Schedule.cpp)

set(runtime ${PROJECT_BINARY_DIR}/lib/Runtime)
set(header ${PROJECT_SOURCE_DIR}/include/mx/Runtime/Model.h)
set_source_files_properties(
  Embedded.cpp
  PROPERTIES SKIP_PRECOMPILE_HEADERS ON
             COMPILE_DEFINITIONS
             "MX_RUNTIME_DIR=\"${runtime}\";MX_INTERFACE_HEADER=\"${header}\""
             OBJECT_DEPENDS "${runtime}/x86_64.bc;${runtime}/aarch64.bc;${header}")
add_dependencies(MxTargetLibrary mx-runtime)
