add_library(peakgate_simdevice SHARED
  allocators.cpp device.cpp host_aliases.cpp memory.cpp operators.cpp)
add_library(peakgate::simdevice ALIAS peakgate_simdevice)
peakgate_target(peakgate_simdevice MEASURED)
target_link_libraries(peakgate_simdevice PUBLIC peakgate::marks LibTorch::LibTorch)

peakgate_test(simdevice sim_device_test.cpp MEASURED LINK peakgate::simdevice)
