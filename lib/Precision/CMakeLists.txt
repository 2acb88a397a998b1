mx_add_component(MxPrecision Bytes.cpp KeepPrecision.cpp Product.cpp
                 ReducePrecision.cpp Weights.cpp)

# This converts every weight, so it is optimised in debug builds too.
set_source_files_properties(Weights.cpp PROPERTIES COMPILE_OPTIONS -O2
                                                   SKIP_PRECOMPILE_HEADERS ON)
