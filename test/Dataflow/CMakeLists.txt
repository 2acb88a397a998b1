add_executable(mx-test-solvers SolverTest.cpp)
target_link_libraries(mx-test-solvers PRIVATE Mx)
