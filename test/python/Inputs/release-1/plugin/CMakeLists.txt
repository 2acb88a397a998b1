cmake_minimum_required(VERSION 3.20)
project(mx-plugins LANGUAGES C CXX)

find_package(mx REQUIRED)
add_mx_plugin(NormLstm NormLstm.cpp NormOps.td)
add_mx_plugin(HardGates HardGates.cpp)
