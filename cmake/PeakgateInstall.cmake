# The installed tree; docs/installing.md draws it. The program finds its parts by this layout, so the
# folders are fixed. In a wheel the prefix is peakgate/_prefix, inside the Python package.

set(helpers libexec/peakgate)
set(package lib/cmake/peakgate)

# The further arguments lead from the binary to our libraries, when built and when installed. Others
# stay where the build found them. One search path serves both trees: to leave room for a second,
# CMake would add empty entries, which the loader takes for the current folder.
function(_peakgate_install_binary target folder)
  list(TRANSFORM ARGN PREPEND "$ORIGIN/" OUTPUT_VARIABLE search)
  list(APPEND search ${CMAKE_BUILD_RPATH})
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH "${search}" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} DESTINATION ${folder})
endfunction()

_peakgate_install_binary(peakgate bin)
_peakgate_install_binary(peakgate_selftest_host ${helpers})
install(TARGETS peakgate_probe DESTINATION lib)
# Its soname is the driver's. Under that name, it would take the driver's place in other programs.
install(TARGETS peakgate_virtual_gpu DESTINATION lib)
install(DIRECTORY harness/include/ DESTINATION include)
install(DIRECTORY cards DESTINATION share/peakgate)

if(PEAKGATE_SCENARIOS)
  _peakgate_install_binary(peakgate_simdevice ${helpers})
  _peakgate_install_binary(peakgate_selftest_tensors ${helpers} ../lib .)
  get_directory_property(scenarios DIRECTORY scenarios BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM scenarios peakgate_scenario_loop)
  foreach(scenario IN LISTS scenarios)
    _peakgate_install_binary(${scenario} ${helpers}/scenarios ../../lib .. ../../../lib)
    install(FILES "$<TARGET_FILE:${scenario}>.toml" DESTINATION ${helpers}/scenarios)
  endforeach()
  install(FILES peakgate.toml DESTINATION share/peakgate)
  install(DIRECTORY baselines DESTINATION share/peakgate)
endif()

# The simulated device is compiled in the user's project, against the user's LibTorch.
install(DIRECTORY harness/simdevice DESTINATION share/peakgate/src
  PATTERN CMakeLists.txt EXCLUDE PATTERN *_test.cpp EXCLUDE)
install(FILES harness/record/layout.h DESTINATION share/peakgate/src/record)

include(CMakePackageConfigHelpers)
set(version_file "${PROJECT_BINARY_DIR}/peakgate-config-version.cmake")
write_basic_package_version_file("${version_file}" COMPATIBILITY AnyNewerVersion)
install(FILES cmake/peakgate-config.cmake "${version_file}" cmake/PeakgateForUsers.cmake
  cmake/FindLibTorch.cmake DESTINATION ${package})

if(SKBUILD)
  set(in_environment "${SKBUILD_DATA_DIR}/share/cmake/peakgate")
  install(FILES "${version_file}" DESTINATION "${in_environment}")
  install(FILES cmake/peakgate-config-in-environment.cmake
    DESTINATION "${in_environment}" RENAME peakgate-config.cmake)
else()
  install(DIRECTORY harness/python/peakgate DESTINATION python PATTERN __pycache__ EXCLUDE)
endif()

if(PEAKGATE_BUNDLE)
  install(FILES cmake/third-party.txt DESTINATION share/peakgate/licences RENAME README.txt)
  install(CODE "
    set(built_program [[$<TARGET_FILE:peakgate>]])
    set(unwinder [[${LibUnwind_RUNTIME}]])
    set(headers [[${CLI11_DIR};${nlohmann_json_DIR}]])
    set(patchelf [[${_peakgate_patchelf}]])")
  install(SCRIPT cmake/BundleLibraries.cmake)
else()
  install(FILES "${PROJECT_BINARY_DIR}/lib/libpeakgate_unwind.so" DESTINATION lib)  # A link.
endif()
