# Builds the extension modules alone, for the runtime-only wheel.
cmake_minimum_required(VERSION 3.28)
project(mxlstm-runtime LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include_directories(../../include)
add_subdirectory(../../lib/Async async EXCLUDE_FROM_ALL)
add_subdirectory(../../lib/Runtime/Text text EXCLUDE_FROM_ALL)
add_subdirectory(.. python)
