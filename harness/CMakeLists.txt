# The link dependencies keep data flowing one way: probe, record, runner, analysis, export.
add_library(peakgate_marks INTERFACE)
add_library(peakgate::marks ALIAS peakgate_marks)
target_include_directories(peakgate_marks INTERFACE include)

foreach(part probe support record analysis shield runner storage export cli simdevice virtual_gpu selftest)
  add_subdirectory(${part})
endforeach()
