# Applications link this beside their models. It needs nothing of the compiler.
add_library(MxAsync STATIC Async.cpp Batch.cpp Frame.cpp Runtime.cpp Stream.cpp)
target_compile_features(MxAsync PRIVATE cxx_std_20)
target_link_options(MxAsync INTERFACE -pthread)
target_compile_options(MxAsync PRIVATE -O2)
set_target_properties(
  MxAsync PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
