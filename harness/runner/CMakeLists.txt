peakgate_library(runner
  collect.cpp facts.cpp gpus.cpp host_capacity.cpp interruptions.cpp interval_layout.cpp keeper.cpp
  lookout.cpp measure.cpp memory_watch.cpp origins.cpp outcome.cpp process_record.cpp
  process_tree.cpp questions.cpp record_folder.cpp roles.cpp site_record.cpp supervisor.cpp
  user_code.cpp virtual_gpu.cpp
  LINK peakgate_analysis peakgate_symbols peakgate_record peakgate_shield peakgate_support ${CMAKE_DL_LIBS})
peakgate_test(runner machine_test.cpp process_record_test.cpp user_code_test.cpp LINK peakgate_runner)

peakgate_library(symbols debug_info.cpp elf_file.cpp function_name.cpp symbols.cpp)
target_link_libraries(peakgate_symbols PRIVATE LibDw::LibDw ZLIB::ZLIB)
peakgate_test(symbols symbols_test.cpp LINK peakgate_symbols)

if(NOT PEAKGATE_TESTS)
  return()
endif()

# symbols_sample(NAME FLAGS...): one build of the program that symbols_test reads.
function(symbols_sample name)
  set(target symbols_sample_${name})
  add_executable(${target} symbols_test_program.cpp)
  target_compile_options(${target} PRIVATE -O2 ${ARGN})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" CXX_COMPILER_LAUNCHER "")
  add_dependencies(symbols_test ${target})
endfunction()

symbols_sample(dwarf4 -g2 -gdwarf-4)
symbols_sample(dwarf5 -g2 -gdwarf-5)
symbols_sample(brief -g1)
symbols_sample(fixed -g2)
target_link_options(symbols_sample_dwarf4 PRIVATE LINKER:--build-id=none)
target_link_options(symbols_sample_dwarf5 PRIVATE LINKER:--build-id)
set_target_properties(symbols_sample_fixed PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_definitions(symbols_test PRIVATE
  PEAKGATE_OBJCOPY="${CMAKE_OBJCOPY}"
  PEAKGATE_SAMPLE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}"
  PEAKGATE_SAMPLE_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/symbols_test_program.cpp")
