# The functions that the folders of this tree declare their targets with.

include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
add_compile_options(-Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers)
# The cache of models knows a compiler by this.
add_link_options(LINKER:--build-id)

# Parsing MLIR's headers is most of the time that a source file takes.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(MxPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_precompile_headers(
  MxPrecompiled
  PRIVATE <mlir/Dialect/Affine/IR/AffineOps.h>
          <mlir/Dialect/Arith/IR/Arith.h>
          <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
          <mlir/Dialect/Func/IR/FuncOps.h>
          <mlir/Dialect/Linalg/IR/Linalg.h>
          <mlir/Dialect/Math/IR/Math.h>
          <mlir/Dialect/MemRef/IR/MemRef.h>
          <mlir/Dialect/SCF/IR/SCF.h>
          <mlir/Dialect/Tensor/IR/Tensor.h>
          <mlir/IR/PatternMatch.h>
          <mlir/Pass/Pass.h>
          <mlir/Transforms/DialectConversion.h>
          <mlir/Transforms/GreedyPatternRewriteDriver.h>
          <llvm/ADT/TypeSwitch.h>)
# Without a timestamp in it, ccache can reuse the precompiled header.
target_compile_options(
  MxPrecompiled
  PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

# Everything that TableGen writes, and the reference pages among it.
add_custom_target(mx-headers)
add_custom_target(mx-reference)

# mx_tablegen(<file.td> <output> <mlir-tblgen flag>...)
function(mx_tablegen source output)
  set(LLVM_TARGET_DEFINITIONS ${source})
  mlir_tablegen(${output} ${ARGN})
  file(RELATIVE_PATH path ${PROJECT_BINARY_DIR}
       ${CMAKE_CURRENT_BINARY_DIR}/${output})
  string(MAKE_C_IDENTIFIER ${path} target)
  add_custom_target(${target} DEPENDS ${TABLEGEN_OUTPUT})
  if(output MATCHES "\\.md$")
    add_dependencies(mx-reference ${target})
  else()
    add_dependencies(mx-headers ${target})
  endif()
endfunction()

# mx_add_dialect(<Name> <namespace>) generates the classes of <Name>Ops.td.
function(mx_add_dialect name dialect)
  set(source ${name}Ops.td)
  set(kinds decls defs)
  set(suffixes h cpp)
  foreach(kind suffix IN ZIP_LISTS kinds suffixes)
    mx_tablegen(${source} ${name}Dialect.${suffix}.inc -gen-dialect-${kind}
                -dialect=${dialect})
    mx_tablegen(${source} ${name}Ops.${suffix}.inc -gen-op-${kind})
  endforeach()
  mx_tablegen(${source} ${name}.md -gen-dialect-doc -dialect=${dialect})
endfunction()

# mx_add_passes(<Group>) generates the declarations of Passes.td.
function(mx_add_passes group)
  mx_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name ${group})
  mx_tablegen(Passes.td Passes.md -gen-pass-doc)
endfunction()

# mx_add_component(<name> <source>... [LINK <library>...]) adds one folder's
# sources to libMx.
function(mx_add_component name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" LINK)
  add_library(${name} OBJECT ${ARG_UNPARSED_ARGUMENTS})
  target_precompile_headers(${name} REUSE_FROM MxPrecompiled)
  target_link_libraries(${name} PRIVATE ${ARG_LINK})
  add_dependencies(${name} mx-headers)
  target_link_libraries(Mx PRIVATE ${name})
endfunction()

# mx_add_tool(<name> <source>...) adds a command-line tool over libMx.
function(mx_add_tool name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE Mx)
  # Halide and LLVM spend a sixth of their time in glibc's allocator.
  find_library(MX_MIMALLOC mimalloc)
  if(MX_MIMALLOC)
    target_link_libraries(${name} PRIVATE -Wl,--no-as-needed ${MX_MIMALLOC})
  endif()
  install(TARGETS ${name} EXPORT mx)
endfunction()
