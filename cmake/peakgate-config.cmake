# What find_package(peakgate) reads, as PREFIX/lib/cmake/peakgate/peakgate-config.cmake.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(peakgate_FOUND FALSE)
  set(peakgate_NOT_FOUND_MESSAGE "peakgate needs CMake 3.20 or later.")
  return()
endif()

cmake_policy(VERSION 3.20...3.25)
include("${CMAKE_CURRENT_LIST_DIR}/PeakgateForUsers.cmake")

# Global, since the simulated device and the suite file are one for the whole build.
function(_peakgate_import prefix)
  add_executable(peakgate::peakgate IMPORTED GLOBAL)
  set_target_properties(peakgate::peakgate PROPERTIES IMPORTED_LOCATION "${prefix}/bin/peakgate")

  add_library(peakgate::marks INTERFACE IMPORTED GLOBAL)
  target_include_directories(peakgate::marks INTERFACE "${prefix}/include")

  add_library(peakgate_probe SHARED IMPORTED GLOBAL)
  set_target_properties(peakgate_probe PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libpeakgate_probe.so" IMPORTED_SONAME libpeakgate_probe.so)
  add_library(peakgate::probe INTERFACE IMPORTED GLOBAL)
  _peakgate_link_first(peakgate::probe peakgate_probe)

  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(CXX IN_LIST languages)
    _peakgate_add_simdevice("${prefix}/share/peakgate/src")
  endif()
endfunction()

if(NOT TARGET peakgate::peakgate)
  get_filename_component(_peakgate_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
  _peakgate_import("${_peakgate_prefix}")
  unset(_peakgate_prefix)
endif()
