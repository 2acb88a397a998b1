mx_add_component(
  MxTargetLibrary
  Arena.cpp
  DeviceLinker.cpp
  Embedded.cpp
  Features.cpp
  Header.cpp
  Linker.cpp
  Object.cpp
  Partition.cpp
  Program.cpp
  Schedule.cpp
  SystemLibraries.cpp
  Variants.cpp)

get_target_property(embedded mx-runtime FILES)
foreach(file include/mx/Runtime/Model.h lib/Runtime/Web/model.mjs
             lib/Runtime/Web/model.d.mts)
  list(APPEND embedded ${PROJECT_SOURCE_DIR}/${file})
endforeach()
set(paths MX_RUNTIME_DIR="${PROJECT_BINARY_DIR}/lib/Runtime"
          MX_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_source_files_properties(
  Embedded.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_DEFINITIONS
                          "${paths}" OBJECT_DEPENDS "${embedded}")
add_dependencies(MxTargetLibrary mx-runtime)
