# The tokenizer stands apart from the models, since many of them may share one.
# It needs only the C library. RE2 comes with MxRegex alone.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(RE2_LIBRARY re2 REQUIRED)

add_library(MxTokenizer STATIC Hash.cpp Split.cpp Tokenizer.cpp)
target_include_directories(MxTokenizer SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_options(MxTokenizer PRIVATE -O3 -fno-exceptions)

add_library(MxRegex STATIC Regex.cpp)
target_link_libraries(MxRegex PUBLIC MxTokenizer PRIVATE ${RE2_LIBRARY})

set_target_properties(MxTokenizer MxRegex PROPERTIES ARCHIVE_OUTPUT_DIRECTORY
                                                     ${PROJECT_BINARY_DIR}/lib)
