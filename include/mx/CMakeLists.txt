configure_file(Support/Version.h.in Support/Version.h)

# PDLL files look for mx's TableGen files beside libMx, in a build tree too.
file(GLOB_RECURSE records RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} Dialect/*.td)
foreach(record IN LISTS records)
  configure_file(${record} ${record} COPYONLY)
endforeach()

add_subdirectory(Autodiff)
add_subdirectory(Conversion/HostToLLVM)
add_subdirectory(Conversion/LstmToLinalg)
add_subdirectory(Conversion/TensorToHost)
add_subdirectory(Dataflow)
add_subdirectory(Dialect/Dataflow)
add_subdirectory(Dialect/Host)
add_subdirectory(Dialect/Lstm)
add_subdirectory(Dialect/Text)
add_subdirectory(Plugin)
