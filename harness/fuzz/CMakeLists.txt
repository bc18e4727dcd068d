# Only the preset `fuzz` can link it, since libFuzzer has its main().
add_executable(fuzz_readers EXCLUDE_FROM_ALL targets.cpp)
peakgate_target(fuzz_readers)
target_compile_definitions(fuzz_readers PRIVATE
  PEAKGATE_STORED="${PROJECT_SOURCE_DIR}/harness/tests/stored/first")
target_link_libraries(fuzz_readers PRIVATE peakgate_export peakgate_runner)
target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
