mx_add_tool(mx-test-solvers SolverTest.cpp)
