# The programs that `peakgate doctor` measures.
function(_peakgate_selftest name library)
  set(target peakgate_selftest_${name})
  add_executable(${target} ${name}.cpp)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME selftest_${name})
  peakgate_target(${target} MEASURED)
  target_link_libraries(${target} PRIVATE ${library})
  peakgate_product(${target})
endfunction()

_peakgate_selftest(host peakgate::marks)
if(PEAKGATE_SCENARIOS)
  _peakgate_selftest(tensors peakgate::simdevice)
endif()
