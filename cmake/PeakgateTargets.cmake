# How every target of the project is compiled, and where it goes. None of these settings reaches a
# parent project.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_DEBUG_POSTFIX "")
if(PROJECT_IS_TOP_LEVEL)
  include(CheckPIESupported)
  check_pie_supported()
else()
  add_compile_options(-Wno-error)
endif()

# The peakgate program finds the probe and the scenarios by this layout. A generator expression
# keeps a multi-configuration generator from adding a folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/lib>")
set(PEAKGATE_SCENARIO_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin/scenarios>")
foreach(configuration IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
  string(TOUPPER ${configuration} configuration)
  unset(CMAKE_RUNTIME_OUTPUT_DIRECTORY_${configuration})
  unset(CMAKE_LIBRARY_OUTPUT_DIRECTORY_${configuration})
endforeach()

# RPATH, unlike RUNPATH, wins over the LD_LIBRARY_PATH that a user sets for their own LibTorch.
add_link_options(LINKER:--disable-new-dtags)

find_program(_peakgate_ccache ccache NO_CACHE)
if(_peakgate_ccache AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The sloppiness is what ccache needs to cache users of a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env
    "CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime"
    CCACHE_DEPEND=1 "${_peakgate_ccache}")
endif()

# peakgate_target(TARGET [MEASURED])
# MEASURED marks code that runs under the probe. The address sanitizer would replace malloc there,
# so it gets only the undefined-behaviour checks, in a form that needs no runtime library.
function(peakgate_target target)
  cmake_parse_arguments(PARSE_ARGV 1 arg MEASURED "" "")
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/harness")
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  if(PEAKGATE_SANITIZE AND arg_MEASURED)
    target_compile_options(${target} PRIVATE
      -fsanitize=undefined -fno-sanitize=vptr -fsanitize-undefined-trap-on-error)
  elseif(PEAKGATE_SANITIZE)
    set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_options(${target} PRIVATE ${sanitize} -D_GLIBCXX_ASSERTIONS)
    target_link_options(${target} PRIVATE ${sanitize})
  endif()
endfunction()

# peakgate_product(TARGET): a program that scripts/peakgate builds.
function(peakgate_product target)
  if(PROJECT_IS_TOP_LEVEL)
    add_dependencies(product ${target})
  endif()
endfunction()

# peakgate_reuse_headers(TARGET LIBRARY): uses the library's precompiled header, if there is one.
function(peakgate_reuse_headers target library)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${library})
  endif()
  # It serves only code that is compiled with the same -fPIC.
  target_compile_options(${target} PRIVATE -fPIC)
endfunction()

# Reading the libraries' headers is half of the time that a file takes to compile.
function(peakgate_use_common_headers target)
  if(NOT TARGET peakgate_common_headers)
    set(empty "${PROJECT_BINARY_DIR}/common_headers.cpp")
    file(CONFIGURE OUTPUT "${empty}" CONTENT "")
    add_library(peakgate_common_headers OBJECT "${empty}")
    peakgate_target(peakgate_common_headers)
    target_link_libraries(peakgate_common_headers PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
    target_precompile_headers(peakgate_common_headers PRIVATE <algorithm> <chrono> <filesystem>
      <fstream> <functional> <map> <optional> <ranges> <set> <string> <vector> <fmt/format.h>
      <fmt/ranges.h> <nlohmann/json.hpp>)
  endif()
  peakgate_reuse_headers(${target} peakgate_common_headers)
  target_link_libraries(${target} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
endfunction()

# peakgate_library(NAME SOURCES... [LINK LIBRARIES...]): one stage of the harness.
function(peakgate_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  add_library(peakgate_${name} STATIC ${arg_UNPARSED_ARGUMENTS})
  peakgate_target(peakgate_${name})
  peakgate_use_common_headers(peakgate_${name})
  target_link_libraries(peakgate_${name} PUBLIC ${arg_LINK})
endfunction()

# peakgate_test(NAME SOURCES... [MEASURED] [LINK LIBRARIES...]): a GoogleTest program in CTest.
function(peakgate_test name)
  if(NOT PEAKGATE_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg MEASURED "" LINK)
  add_executable(${name}_test ${arg_UNPARSED_ARGUMENTS})
  if(arg_MEASURED)
    peakgate_target(${name}_test MEASURED)
  else()
    peakgate_target(${name}_test)
  endif()
  # Tests spend their time compiling, not running.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${arg_LINK} GTest::gmock GTest::gtest_main)
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()
