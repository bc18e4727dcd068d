# The programs that `peakgate doctor` measures.
function(selftest name library)
  add_executable(selftest_${name} ${name}.cpp)
  peakgate_target(selftest_${name} MEASURED)
  target_link_libraries(selftest_${name} PRIVATE ${library})
  add_dependencies(product selftest_${name})
endfunction()

selftest(host peakgate::marks)
if(PEAKGATE_SCENARIOS)
  selftest(tensors peakgate::simdevice)
endif()
