# The functions that find_package(mx) gives to other projects.

# mx_add_model(<target> <model> [SHARED] [FLAGS <flag>...] [DEPENDS <file>...])
#
# Compiles an ONNX or MLIR model with the given flags of mx-compile. What links
# <target> can include "<target>.h" and call <target>_model(). DEPENDS lists
# what else the model is made from, such as external weights or plugins.
function(mx_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 ARG SHARED "" "FLAGS;DEPENDS")
  if(ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "mx_add_model: unexpected ${ARG_UNPARSED_ARGUMENTS}")
  endif()
  get_filename_component(model "${model}" ABSOLUTE)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.mx)
  set(library ${folder}/${target}.a)
  if(ARG_SHARED)
    set(library ${folder}/${target}.so)
  endif()
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${library} ${folder}/${target}.h
    COMMAND mx::mx-compile ${model} -o ${library} ${ARG_FLAGS}
    DEPENDS mx::mx-compile ${model} ${ARG_DEPENDS}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Compiling model ${target}"
    VERBATIM)

  add_library(${target} INTERFACE ${library} ${folder}/${target}.h)
  target_include_directories(${target} INTERFACE ${folder})
  target_link_libraries(${target} INTERFACE ${library} m)
  # Before glibc 2.34, threads are a library of their own.
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    target_link_libraries(${target} INTERFACE pthread)
  endif()
endfunction()

# add_mx_plugin(<target> <source>...)
#
# Builds <target>.so, which the tools load with --plugin. A source <Name>Ops.td
# is turned into <Name>Ops.h.inc, <Name>Ops.cpp.inc, <Name>Dialect.h.inc and
# <Name>Dialect.cpp.inc.
function(add_mx_plugin target)
  get_property(hint GLOBAL PROPERTY MX_MLIR_DIR)
  find_package(MLIR REQUIRED CONFIG HINTS ${hint})
  add_library(${target} MODULE)
  set_target_properties(${target} PROPERTIES PREFIX "" CXX_SCAN_FOR_MODULES OFF)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_link_libraries(${target} PRIVATE mx::Mx)
  target_link_options(${target} PRIVATE LINKER:--no-undefined)

  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${target}.mx)
  file(MAKE_DIRECTORY ${generated})
  target_include_directories(${target} SYSTEM PRIVATE ${generated}
                             ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
  set(includes $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)

  set(suffixes Ops.h Ops.cpp Dialect.h Dialect.cpp)
  set(actions op-decls op-defs dialect-decls dialect-defs)
  foreach(source IN LISTS ARGN)
    target_sources(${target} PRIVATE ${source})
    if(NOT source MATCHES "([^/]*)Ops\\.td$")
      continue()
    endif()
    foreach(suffix action IN ZIP_LISTS suffixes actions)
      set(output ${generated}/${CMAKE_MATCH_1}${suffix}.inc)
      add_custom_command(
        OUTPUT ${output}
        COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen -gen-${action} ${source}
                "-I$<JOIN:${includes},;-I>" -o ${output} -d ${output}.d
        DEPENDS ${source}
        DEPFILE ${output}.d
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMAND_EXPAND_LISTS VERBATIM)
      target_sources(${target} PRIVATE ${output})
    endforeach()
  endforeach()
endfunction()
