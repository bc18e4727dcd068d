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
test_program(unmarked unmarked.cpp LibTorch::LibTorch)
test_program(marks_only marks_only.cpp peakgate::marks)
test_program(own_malloc marks_only.cpp peakgate::marks)
target_compile_definitions(own_malloc PRIVATE OWN_MALLOC)

file(GLOB test_files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS test_files)
  get_filename_component(name "${file}" NAME_WE)
  add_test(NAME ${name} COMMAND Python3::Interpreter -m pytest -q "${file}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "PEAKGATE_BUILD=${PROJECT_BINARY_DIR}")
endforeach()
