# What a user's project gets, alike from find_package(peakgate) and from add_subdirectory.
# docs/cmake.md is the reference. Names that start with an underscore are private.

cmake_policy(VERSION 3.20...3.25)

# peakgate_find_libtorch(): defines LibTorch::LibTorch, as FindLibTorch.cmake describes, or fails.
function(peakgate_find_libtorch)
  set(CMAKE_MODULE_PATH "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  find_package(LibTorch REQUIRED)
endfunction()

# peakgate_add_scenario(TARGET [NAME name] [ARGS argument...] [WORKING_DIRECTORY folder]
#     [ENVIRONMENT NAME=VALUE...] [BASELINES folder] [TOLERANCES POOL.KEY=VALUE...] [TIMEOUT time]
#     [MEMORY_LIMIT size] [DEVICE_LIMIT size] [MAX_STEPS count] [OPTIONS option...])
#
# Adds the executable to the build's suite file, with the test peakgate.NAME that gates it and the
# target peakgate_update_NAME that records its baseline. The target itself is not changed.
function(peakgate_add_scenario target)
  set(limits TIMEOUT MEMORY_LIMIT DEVICE_LIMIT MAX_STEPS)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;WORKING_DIRECTORY;BASELINES;${limits}"
    "ARGS;ENVIRONMENT;TOLERANCES;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    list(JOIN arg_UNPARSED_ARGUMENTS " " words)
    message(FATAL_ERROR "peakgate_add_scenario does not know '${words}'; the program's own "
      "arguments go after ARGS.")
  endif()
  set(type "")
  if(TARGET "${target}")
    get_target_property(type ${target} TYPE)
  endif()
  if(NOT type STREQUAL "EXECUTABLE")
    message(FATAL_ERROR "peakgate_add_scenario: '${target}' is not an executable target.")
  endif()
  set(name "${target}")
  if(DEFINED arg_NAME)
    set(name "${arg_NAME}")
  endif()
  if(NOT name MATCHES "^[A-Za-z0-9_][A-Za-z0-9_.+-]*$")
    message(FATAL_ERROR "peakgate_add_scenario: '${name}' cannot name a scenario; give a NAME of "
      "letters, digits and _ . + -")
  elseif(TARGET peakgate_update_${name})
    message(FATAL_ERROR "peakgate_add_scenario: there is a scenario '${name}' already; give this one "
      "another NAME.")
  endif()

  set(baselines "${PROJECT_SOURCE_DIR}/baselines")
  if(DEFINED arg_BASELINES)
    get_filename_component(baselines "${arg_BASELINES}" ABSOLUTE)
  endif()
  set(folder "${arg_WORKING_DIRECTORY}")
  if(NOT folder MATCHES "^\\$<")
    get_filename_component(folder "${folder}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  endif()

  set(entry "\n[commands.\"${name}\"]\ncommand = [\"$<TARGET_FILE:${target}>\"")
  foreach(argument IN LISTS arg_ARGS)
    _peakgate_toml_string(argument "${argument}")
    string(APPEND entry ", ${argument}")
  endforeach()
  _peakgate_toml_string(folder "${folder}")
  string(APPEND entry "]\nfolder = ${folder}\n")
  foreach(limit IN LISTS limits)
    if(DEFINED arg_${limit})
      string(TOLOWER ${limit} key)
      _peakgate_toml_value(value "${arg_${limit}}")
      string(APPEND entry "${key} = ${value}\n")
    endif()
  endforeach()
  foreach(setting IN LISTS arg_ENVIRONMENT)
    if(NOT setting MATCHES "^([^=]+)=(.*)$")
      message(FATAL_ERROR "peakgate_add_scenario: ENVIRONMENT takes NAME=VALUE, not '${setting}'.")
    endif()
    _peakgate_toml_string(key "${CMAKE_MATCH_1}")
    _peakgate_toml_string(value "${CMAKE_MATCH_2}")
    string(APPEND entry "environment.${key} = ${value}\n")
  endforeach()
  foreach(setting IN LISTS arg_TOLERANCES)
    if(NOT setting MATCHES "^([a-z_]+\\.[a-z_]+)=(.+)$")
      message(FATAL_ERROR "peakgate_add_scenario: TOLERANCES takes POOL.KEY=VALUE, as in "
        "cpu.share=2%, not '${setting}'.")
    endif()
    set(key "${CMAKE_MATCH_1}")
    _peakgate_toml_value(value "${CMAKE_MATCH_2}")
    string(APPEND entry "tolerances.${key} = ${value}\n")
  endforeach()

  _peakgate_open_suite(suite "${baselines}")
  set_property(TARGET peakgate_update APPEND_STRING PROPERTY PEAKGATE_ENTRIES "${entry}")

  set(arguments ${name} --suite "${suite}" --baselines "${baselines}"
    --out "${CMAKE_BINARY_DIR}/peakgate-out/${name}" ${arg_OPTIONS})
  add_test(NAME peakgate.${name} COMMAND peakgate::peakgate check ${arguments})
  set_tests_properties(peakgate.${name} PROPERTIES LABELS peakgate)
  add_custom_target(peakgate_update_${name} COMMAND peakgate::peakgate update ${arguments}
    COMMENT "Recording the baseline of ${name}" USES_TERMINAL VERBATIM)
  add_dependencies(peakgate_update_${name} ${target})
  add_dependencies(peakgate_update peakgate_update_${name})
endfunction()

function(_peakgate_toml_string result text)
  string(REPLACE "\\" "\\\\" text "${text}")
  string(REPLACE "\"" "\\\"" text "${text}")
  string(REPLACE "\n" "\\n" text "${text}")
  set(${result} "\"${text}\"" PARENT_SCOPE)
endfunction()

function(_peakgate_toml_value result text)
  if(NOT text MATCHES "^(0|[1-9][0-9]*)$")
    _peakgate_toml_string(text "${text}")
  endif()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# Gives the path of the build's one suite file, whose entries the target peakgate_update collects.
function(_peakgate_open_suite result baselines)
  set(folder "${CMAKE_BINARY_DIR}/peakgate-suite")
  set(suite "${folder}/peakgate.toml")
  get_property(has_several_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(has_several_configurations)
    set(suite "${folder}/$<CONFIG>.toml")
  endif()
  set(${result} "${suite}" PARENT_SCOPE)
  if(TARGET peakgate_update)
    return()
  endif()
  add_custom_target(peakgate_update)
  file(GENERATE OUTPUT "${suite}" CONTENT "# Written by peakgate_add_scenario.\nformat = 1
$<GENEX_EVAL:$<TARGET_PROPERTY:peakgate_update,PEAKGATE_ENTRIES>>")
  # Where `peakgate check --suite` looks when it is not told. The sources may be read-only.
  execute_process(COMMAND "${CMAKE_COMMAND}" -E make_directory "${baselines}" ERROR_QUIET)
  file(MAKE_DIRECTORY "${folder}")
  file(CREATE_LINK "${baselines}" "${folder}/baselines" SYMBOLIC)
  # A subproject that is excluded from `all` would otherwise leave the tests without their program.
  if(TARGET peakgate)
    add_custom_target(peakgate_for_tests ALL)
    add_dependencies(peakgate_for_tests peakgate)
  endif()
endfunction()

# Makes the interface library `target` link the shared library `probe` before all else, wherever it
# is named: the probe's hooks must hide LibTorch's functions. Link options come before libraries.
function(_peakgate_link_first target probe)
  target_link_options(${target} INTERFACE
    "SHELL:-Wl,--push-state,--no-as-needed \"$<TARGET_FILE:${probe}>\" -Wl,--pop-state"
    # A wheel's probe may be built on a newer libc than the linker's own, as conda's is.
    LINKER:--allow-shlib-undefined)
  target_link_libraries(${target} INTERFACE ${probe} peakgate::marks)
endfunction()

# Defines peakgate::simdevice from the sources under `harness`, to be built if something links it.
function(_peakgate_add_simdevice harness)
  file(GLOB sources "${harness}/simdevice/*.cpp")
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  add_library(peakgate_simdevice SHARED EXCLUDE_FROM_ALL ${sources})
  add_library(peakgate::simdevice ALIAS peakgate_simdevice)
  target_include_directories(peakgate_simdevice PRIVATE "${harness}")
  target_compile_features(peakgate_simdevice PRIVATE cxx_std_20)
  target_link_libraries(peakgate_simdevice PUBLIC peakgate::marks)
  if(PEAKGATE_SCENARIOS AND TARGET LibTorch::LibTorch)
    target_link_libraries(peakgate_simdevice PUBLIC LibTorch::LibTorch)
  else()
    # The project's own warnings, visibility and unity builds are for its own code.
    set_target_properties(peakgate_simdevice PROPERTIES
      CXX_VISIBILITY_PRESET default UNITY_BUILD OFF CXX_CLANG_TIDY "" CXX_SCAN_FOR_MODULES OFF)
    target_compile_options(peakgate_simdevice PRIVATE -w)
    # The project may look for LibTorch after it has looked for peakgate.
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _peakgate_link_simdevice)
  endif()
endfunction()

function(_peakgate_link_simdevice)
  if(TARGET torch)
    target_link_libraries(peakgate_simdevice PUBLIC torch)
    return()
  endif()
  # A subdirectory may have found one, whose imported target cannot be seen from here.
  if(NOT TARGET LibTorch::LibTorch AND (Torch_DIR OR DEFINED CACHE{PEAKGATE_CUDA}))
    if(Torch_DIR)
      get_filename_component(PEAKGATE_LIBTORCH "${Torch_DIR}/../../.." ABSOLUTE)
    endif()
    set(CMAKE_MODULE_PATH "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    find_package(LibTorch QUIET)
  endif()
  if(TARGET LibTorch::LibTorch)
    target_link_libraries(peakgate_simdevice PUBLIC LibTorch::LibTorch)
    return()
  endif()
  # That is a fault only in a project that links the device.
  add_custom_target(peakgate_simdevice_needs_libtorch
    COMMAND "${CMAKE_COMMAND}" -E echo
      "peakgate::simdevice needs LibTorch: call find_package(Torch) or peakgate_find_libtorch()"
    COMMAND "${CMAKE_COMMAND}" -E false
    VERBATIM)
  add_dependencies(peakgate_simdevice peakgate_simdevice_needs_libtorch)
endfunction()
