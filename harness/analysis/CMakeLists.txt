peakgate_library(analysis
  advice.cpp forecast.cpp lives.cpp nodes.cpp out_of_memory.cpp phases.cpp pools.cpp
  process_report.cpp result.cpp room.cpp fit/search.cpp fit/trials.cpp
  figures/leeway.cpp figures/profile.cpp
  figures/summary.cpp figures/tree.cpp
  peak/composition.cpp peak/kinds.cpp peak/peak_advice.cpp
  sites/finding_sites.cpp sites/site_growth.cpp sites/site_levels.cpp sites/stack_gains.cpp
  detect/accumulation.cpp detect/carry_over.cpp detect/climb.cpp detect/detect.cpp
  detect/epoch_leak.cpp detect/leak.cpp detect/noise_floor.cpp detect/plateau.cpp detect/spike.cpp
  detect/step_series.cpp
  excuse/carried_over.cpp excuse/excuse.cpp excuse/few_lives.cpp excuse/garbage.cpp
  excuse/in_flight.cpp excuse/kept_pages.cpp excuse/lazy_state.cpp excuse/python_drift.cpp
  excuse/same_memory.cpp excuse/shared_tensors.cpp excuse/uneven_steps.cpp excuse/working_memory.cpp
  gate/allowances.cpp gate/baseline.cpp gate/brief_drift.cpp gate/changes.cpp gate/collected_run.cpp
  gate/coverage.cpp gate/difference.cpp gate/gate.cpp gate/level.cpp gate/new_growth.cpp
  gate/pile_on_leak.cpp gate/same_climb.cpp gate/second_run.cpp gate/suspects.cpp
  LINK peakgate_support)
peakgate_test(analysis advice_test.cpp forecast_test.cpp detect/generated_shapes_test.cpp
  detect/shapes_test.cpp fit/search_test.cpp gate/gate_test.cpp sites/stack_gains_test.cpp
  LINK peakgate_analysis)
peakgate_test(rules rules_test.cpp LINK peakgate_storage)
if(PEAKGATE_TESTS)
  target_compile_definitions(rules_test PRIVATE
    PEAKGATE_RECORDINGS="${PROJECT_SOURCE_DIR}/harness/tests/recordings")
endif()
