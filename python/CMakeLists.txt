# The extension modules bind the runtime's C interface and nothing of MLIR.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
                                             NumPy)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/mxlstm)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${package})
# Whatever the type of build, every call from Python passes through this code.
add_compile_options(-O2)

set(flags NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN mxlstm)
nanobind_add_module(
  _native
  ${flags}
  src/Arrays.cpp
  src/Files.cpp
  src/Library.cpp
  src/Module.cpp
  src/Runner.cpp
  src/Streams.cpp
  src/Tokenizer.cpp)
target_link_libraries(_native PRIVATE MxAsync MxTokenizer Python::NumPy
                                      ${CMAKE_DL_LIBS})

nanobind_add_module(_regex ${flags} src/Regex.cpp)
target_link_libraries(_regex PRIVATE MxRegex)

if(SKBUILD)
  install(TARGETS _native _regex DESTINATION ${SKBUILD_PLATLIB_DIR}/mxlstm)
  return()
endif()

# In a build tree, the package is made of links to its sources and to the tools.
file(GLOB sources CONFIGURE_DEPENDS mxlstm/*.py mxlstm/*.pyi mxlstm/py.typed)
file(MAKE_DIRECTORY ${package}/toolchain)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
foreach(folder bin lib)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/${folder}
       ${package}/toolchain/${folder} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${package}/toolchain/include
     SYMBOLIC)
file(WRITE ${package}-${PROJECT_VERSION}.dist-info/METADATA
     "Metadata-Version: 2.1\nName: mxlstm\nVersion: ${PROJECT_VERSION}\n")

# Installs that package in the Python environment, as an editable one.
file(WRITE ${package}.pth "${CMAKE_CURRENT_BINARY_DIR}\n")
add_custom_target(
  mx-develop
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${package}.pth
          ${Python_SITEARCH}
  DEPENDS _native _regex)
