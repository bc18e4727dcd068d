# End-to-end tests: pytest drives the built peakgate, on the scenarios and on the programs here.
if(NOT PEAKGATE_SCENARIOS)
  return()
endif()

function(test_program name source)
  add_executable(${name} programs/${source})
  peakgate_target(${name} MEASURED)
  target_compile_options(${name} PRIVATE -O0)  # An optimiser removes allocations.
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endfunction()

test_program(toy toy.cpp peakgate::marks LibTorch::c10 Threads::Threads)
test_program(device_toy toy.cpp peakgate::simdevice Threads::Threads)
target_compile_definitions(device_toy PRIVATE ON_DEVICE)
set_target_properties(device_toy PROPERTIES EXCLUDE_FROM_ALL ON)  # For ci/soak.
test_program(sites sites.cpp peakgate::simdevice)
target_compile_options(sites PRIVATE -g1)
test_program(unmarked unmarked.cpp LibTorch::LibTorch)
test_program(batch_size_finder batch_size_finder.cpp peakgate::simdevice)
test_program(late_autograd_thread late_autograd_thread.cpp peakgate::simdevice)
test_program(device_requests device_requests.cpp peakgate::simdevice Threads::Threads)
test_program(cuda_allocators cuda_allocators.cpp peakgate::marks LibTorch::LibTorch ${CMAKE_DL_LIBS})
test_program(device_values device_values.cpp LibTorch::LibTorch)
target_compile_options(device_values PRIVATE -g1)
foreach(name dying hard_host random_allocation)
  test_program(${name} ${name}.cpp peakgate::marks LibTorch::c10 Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE -g1)
endforeach()
add_library(loaded_library MODULE programs/loaded_library.cpp)
set_target_properties(loaded_library PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
test_program(marks_only marks_only.cpp peakgate::marks)
test_program(own_malloc marks_only.cpp peakgate::marks)
target_compile_definitions(own_malloc PRIVATE OWN_MALLOC)
test_program(sanitized sanitized.cpp peakgate::marks LibTorch::c10)
test_program(sanitized_with_options sanitized.cpp peakgate::marks LibTorch::c10)
target_compile_definitions(sanitized_with_options PRIVATE OWN_OPTIONS)
foreach(name sanitized sanitized_with_options)
  target_compile_options(${name} PRIVATE -fsanitize=address -g1)
  target_link_options(${name} PRIVATE -fsanitize=address)
endforeach()

# One compilation each, linked with the probe, without it, and with it too late.
set(probe -Wl,--push-state,--no-as-needed peakgate_probe -Wl,--pop-state)
function(linked_three_ways name)
  add_library(${name}_objects OBJECT programs/${name}.cpp)
  peakgate_target(${name}_objects MEASURED)
  target_compile_options(${name}_objects PRIVATE -O0 -g1)
  target_link_libraries(${name}_objects PRIVATE peakgate::marks LibTorch::c10 ${ARGN})
  set(linked ${probe} LibTorch::c10)
  set(unlinked LibTorch::c10)
  set(behind "${LibTorch_c10}" ${probe})
  foreach(way linked unlinked behind)
    add_executable(${name}_${way} $<TARGET_OBJECTS:${name}_objects>)
    target_link_libraries(${name}_${way} PRIVATE ${${way}} ${ARGN} Threads::Threads)
    target_link_options(${name}_${way} PRIVATE LINKER:--allow-shlib-undefined)
    set_target_properties(${name}_${way} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  endforeach()
endfunction()
linked_three_ways(assertions GTest::gtest_main)
linked_three_ways(benchmarks benchmark::benchmark)

set(environment "PEAKGATE_BUILD=${PROJECT_BINARY_DIR}" "PEAKGATE_CONFIGURATION=$<CONFIG>")
if(PEAKGATE_SANITIZE)
  list(APPEND environment PEAKGATE_SANITIZED=1)
endif()
if(PEAKGATE_LIBTORCH)
  list(APPEND environment PEAKGATE_OWN_LIBTORCH=1)
endif()

file(GLOB test_files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS test_files)
  get_filename_component(name "${file}" NAME_WE)
  add_test(NAME ${name} COMMAND Python3::Interpreter -m pytest -q "${file}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}")
  if(name MATCHES "^test_(python|scenarios|cuda|virtual)")
    set_tests_properties(${name} PROPERTIES COST 100)  # The longest go first.
  endif()
endforeach()

# These need PyTorch in the tests' own process, so the measured interpreter runs them.
add_test(NAME test_holders COMMAND sh -c "exec \"$PEAKGATE_TEST_PYTHON\" -m pytest -q \"$0\""
  "${PROJECT_SOURCE_DIR}/harness/python/tests")

# It takes 12 GiB of memory, so it runs only when asked for: scripts/test -C slow -R slow
add_test(NAME slow CONFIGURATIONS slow
  COMMAND Python3::Interpreter -m pytest -q -m slow "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(slow PROPERTIES ENVIRONMENT "${environment}")
