add_library(mx-test-stream-rule MODULE RulePlugin.cpp)
target_link_libraries(mx-test-stream-rule PRIVATE Mx)
