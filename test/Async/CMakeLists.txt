add_executable(mx-test-async AsyncTest.cpp)
target_link_libraries(mx-test-async PRIVATE MxAsync)

# The same test with the runtime under ThreadSanitizer, where the compiler has it.
include(CheckLinkerFlag)
check_linker_flag(CXX -fsanitize=thread MX_HAS_TSAN)
if(MX_HAS_TSAN)
  get_target_property(sources MxAsync SOURCES)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/Async/)
  add_executable(mx-test-async-tsan AsyncTest.cpp ${sources})
  target_compile_options(mx-test-async-tsan PRIVATE -fsanitize=thread -O1)
  target_link_options(mx-test-async-tsan PRIVATE -fsanitize=thread)
endif()
