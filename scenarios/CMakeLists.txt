add_library(peakgate_scenario_loop OBJECT common/main.cpp common/training_loop.cpp)
peakgate_target(peakgate_scenario_loop MEASURED)
target_include_directories(peakgate_scenario_loop PUBLIC .)
# With the probe, so that a scenario counts even when nothing preloads it.
target_link_libraries(peakgate_scenario_loop PUBLIC
  peakgate::probe peakgate::simdevice benchmark::benchmark)

# Line tables, so that a site is a line.
target_compile_options(peakgate_scenario_loop PUBLIC -g1)
target_precompile_headers(peakgate_scenario_loop PRIVATE <ATen/ATen.h>)

# Every source file in this folder is a scenario.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  peakgate_target(${name} MEASURED)
  target_link_libraries(${name} PRIVATE peakgate_scenario_loop)
  peakgate_reuse_headers(${name} peakgate_scenario_loop)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PEAKGATE_SCENARIO_DIRECTORY}")
  add_custom_command(TARGET ${name} POST_BUILD
    COMMAND ${name} --describe > "$<TARGET_FILE:${name}>.toml" VERBATIM)
  peakgate_product(${name})
endforeach()
