# The runtime is no part of the compiler's own code. It becomes LLVM bitcode for
# each architecture, which libMx embeds and links into every model.
set(sources Batch.cpp Builtins.cpp Call.cpp Checks.cpp Context.cpp
            Dispatcher.cpp Flush.cpp Governor.cpp State.cpp ThreadPool.cpp)
set(flags -std=c++20 -O2 -fPIC -fno-exceptions -fno-rtti -fno-stack-protector)

foreach(arch x86_64 aarch64)
  set(arch_flags $<$<STREQUAL:${arch},aarch64>:-mno-outline-atomics>)
  set(pieces)
  foreach(source ${sources})
    set(piece ${source}.${arch}.bc)
    add_custom_command(
      OUTPUT ${piece}
      COMMAND ${MX_CLANG} --target=${arch}-unknown-linux-gnu ${flags}
              ${arch_flags} -Wall -Wextra -nostdlibinc -emit-llvm
              -I${PROJECT_SOURCE_DIR}/include -MD -MF ${piece}.d -c
              ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${piece}
      DEPENDS ${source}
      DEPFILE ${piece}.d
      COMMAND_EXPAND_LISTS)
    list(APPEND pieces ${piece})
  endforeach()
  add_custom_command(
    OUTPUT ${arch}.bc
    COMMAND ${MX_LLVM_LINK} ${pieces} -o ${arch}.bc
    DEPENDS ${pieces})
endforeach()
add_custom_target(mx-runtime DEPENDS x86_64.bc aarch64.bc)

# Lists the sources in compile_commands.json, for editors and clang-tidy.
add_library(MxRuntimeSources OBJECT EXCLUDE_FROM_ALL ${sources})
