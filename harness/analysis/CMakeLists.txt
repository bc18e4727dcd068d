peakgate_library(analysis
  advice.cpp allowances.cpp baseline.cpp census.cpp changes.cpp climb.cpp coverage.cpp
  cuda_numbering.cpp difference.cpp epoch_leak.cpp finding_sites.cpp forecast.cpp garbage.cpp gate.cpp
  growth_gate.cpp lazy_state.cpp leeway.cpp level_gate.cpp lives.cpp moments.cpp nodes.cpp noise.cpp
  own_memory.cpp phase_shapes.cpp phases.cpp process_report.cpp profile.cpp result.cpp shapes.cpp site_growth.cpp
  stack_gains.cpp step_series.cpp summary.cpp suspects.cpp tree.cpp
  LINK peakgate_support)
peakgate_test(analysis forecast_test.cpp gate_test.cpp generated_shapes_test.cpp shapes_test.cpp
  stack_gains_test.cpp LINK peakgate_analysis)
