# Emitted C++ starts with the prelude's text.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Prelude.h)
file(READ Prelude.h prelude)
file(CONFIGURE OUTPUT Prelude.h.inc CONTENT "R\"prelude(@prelude@)prelude\"\n"
     @ONLY)

mx_add_component(MxHalideTarget BytePairs.cpp EmitCpp.cpp HideConstants.cpp LazyCalls.cpp Link.cpp Lower.cpp PanelPrefetch.cpp
                 Pipeline.cpp LINK Halide::Halide)
target_include_directories(MxHalideTarget PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
