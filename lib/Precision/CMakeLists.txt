mx_add_component(
  MxPrecision
  AssignPrecision.cpp
  Bytes.cpp
  FactorScales.cpp
  Levels.cpp
  Narrow.cpp
  Product.cpp
  ReducePrecision.cpp
  SwitchPrecision.cpp
  Weights.cpp)

# This converts every weight, so it is optimised in debug builds too.
set_source_files_properties(Weights.cpp PROPERTIES COMPILE_OPTIONS -O2
                                                   SKIP_PRECOMPILE_HEADERS ON)
