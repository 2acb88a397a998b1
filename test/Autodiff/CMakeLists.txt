add_library(mx-test-rule MODULE RulePlugin.cpp)
target_link_libraries(mx-test-rule PRIVATE Mx)
