# The runtime is no part of the compiler's own code. It becomes LLVM bitcode for
# each platform, which libMx embeds and links into every model.
set(sources Batch.cpp Builtins.cpp Call.cpp Checks.cpp Context.cpp
            Dispatcher.cpp Flush.cpp Governor.cpp State.cpp ThreadPool.cpp)
set(flags -std=c++20 -O2 -fno-exceptions -fno-rtti -fno-stack-protector)

# Compiles the sources as one, so that the platform's functions are inlined.
function(add_runtime name)
  cmake_parse_arguments(arg "" "" "FILES;FLAGS" ${ARGN})
  list(TRANSFORM arg_FILES REPLACE ".+" "Platforms/\\0.cpp")
  set(lines ${arg_FILES} ${sources})
  list(TRANSFORM lines REPLACE ".+" "#include \"\\0\"\n")
  string(JOIN "" text ${lines})
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${text}")
  add_custom_command(
    OUTPUT ${name}.bc
    COMMAND ${MX_CLANG} ${flags} ${arg_FLAGS} -Wall -Wextra -nostdlibinc
            -I${PROJECT_SOURCE_DIR}/include -I${CMAKE_CURRENT_SOURCE_DIR}
            -emit-llvm -MD -MF ${name}.d -c ${name}.cpp -o ${name}.bc
    DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp
    DEPFILE ${name}.d)
  set(runtimes ${runtimes} ${CMAKE_CURRENT_BINARY_DIR}/${name}.bc PARENT_SCOPE)
endfunction()

add_runtime(linux-x86_64 FILES X86 Posix Linux
            FLAGS --target=x86_64-unknown-linux-gnu -fPIC)
add_runtime(linux-aarch64 FILES AArch64 Posix Linux
            FLAGS --target=aarch64-unknown-linux-gnu -fPIC -mno-outline-atomics)
add_runtime(macos-x86_64 FILES X86 Posix MacOS
            FLAGS --target=x86_64-apple-macos11 -march=x86-64)
add_runtime(macos-aarch64 FILES AArch64 Posix MacOS
            FLAGS --target=arm64-apple-macos11)
add_runtime(windows-x86_64 FILES X86 Windows
            FLAGS --target=x86_64-pc-windows-msvc -fno-ms-compatibility)
add_runtime(wasm32 FILES Wasm OneThread
            FLAGS --target=wasm32-unknown-unknown -msimd128)
add_runtime(cortex-m FILES CortexM OneThread
            FLAGS --target=thumbv7em-none-eabihf -mcpu=cortex-m4 -Os)
add_custom_target(mx-runtime DEPENDS ${runtimes})
set_target_properties(mx-runtime PROPERTIES FILES "${runtimes}")

# Lists the sources in compile_commands.json, for editors and clang-tidy.
list(APPEND sources Platforms/Linux.cpp Platforms/MacOS.cpp
     Platforms/OneThread.cpp Platforms/Posix.cpp)
add_library(MxRuntimeSources OBJECT EXCLUDE_FROM_ALL ${sources})
