add_subdirectory(Conversion/LstmToLinalg)
add_subdirectory(Dialect/Lstm)
add_subdirectory(Dialect/Text)
