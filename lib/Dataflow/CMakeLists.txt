mx_add_component(
  MxDataflow
  Claims.cpp
  CodeGenerator.cpp
  Cost.cpp
  Cutting.cpp
  Device.cpp
  Graphviz.cpp
  Grouping.cpp
  Merging.cpp
  Operators.cpp
  Outlining.cpp
  Partition.cpp
  Placement.cpp
  Plan.cpp
  Report.cpp
  Rules.cpp
  Simulator.cpp
  State.cpp)

# `--device NAME` looks in this folder, beside libMx.
foreach(device mx3 pipeline)
  configure_file(Devices/${device}.json
                 ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mx/devices/${device}.json
                 COPYONLY)
endforeach()
