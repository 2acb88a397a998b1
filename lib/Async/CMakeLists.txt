# Applications link this beside their models. It needs nothing of the compiler.
find_package(Threads REQUIRED)
add_library(MxAsync STATIC Async.cpp Frame.cpp Runtime.cpp Stream.cpp)
target_link_libraries(MxAsync PUBLIC Threads::Threads)
target_compile_options(MxAsync PRIVATE -O2)
set_target_properties(
  MxAsync PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
