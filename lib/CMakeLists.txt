# One shared library holds the whole compiler: with a second copy, a plugin's
# TypeIDs would differ from the tool's.
add_library(Mx SHARED)
target_link_libraries(Mx PUBLIC MLIR LLVM)
target_link_options(Mx PRIVATE LINKER:--no-undefined)

add_subdirectory(Conversion/LstmToLinalg)
add_subdirectory(Conversion/TextToLinalg)
add_subdirectory(Dataflow)
add_subdirectory(Dialect/Dataflow)
add_subdirectory(Dialect/Lstm)
add_subdirectory(Dialect/Text)
add_subdirectory(Pipelines)
add_subdirectory(Plugin)
add_subdirectory(Runtime)
add_subdirectory(Runtime/Text)
add_subdirectory(Support)
add_subdirectory(Target)
add_subdirectory(Target/Library)
