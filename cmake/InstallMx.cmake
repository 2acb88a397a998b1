# Installs the headers and the package that find_package(mx) reads. The tools
# add themselves to the export set.
include(CMakePackageConfigHelpers)

set_target_properties(MxAsync PROPERTIES EXPORT_NAME Async)
set_target_properties(MxTokenizer PROPERTIES EXPORT_NAME Tokenizer)
set_target_properties(MxRegex PROPERTIES EXPORT_NAME Regex)
install(TARGETS Mx MxAsync MxTokenizer MxRegex EXPORT mx
        INCLUDES DESTINATION include)
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mx/devices DESTINATION lib/mx)

install(DIRECTORY include/mx DESTINATION include
        FILES_MATCHING PATTERN *.h PATTERN *.td PATTERN Progress.h EXCLUDE
        PATTERN Samples.h EXCLUDE PATTERN Calibration EXCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/mx DESTINATION include
        FILES_MATCHING PATTERN *.h PATTERN *.h.inc PATTERN CMakeFiles EXCLUDE)

set(package_dir lib/cmake/mx)
configure_package_config_file(cmake/mxConfig.cmake.in mxConfig.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(mxConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
install(EXPORT mx NAMESPACE mx:: FILE mxTargets.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/mxConfig.cmake
              ${PROJECT_BINARY_DIR}/mxConfigVersion.cmake cmake/UseMx.cmake
        DESTINATION ${package_dir})
