peakgate_library(analysis
  advice.cpp baseline.cpp census.cpp climb.cpp coverage.cpp cuda_numbering.cpp difference.cpp
  finding_sites.cpp forecast.cpp gate.cpp lazy_state.cpp lives.cpp moments.cpp nodes.cpp noise.cpp
  phase_shapes.cpp process_report.cpp result.cpp shapes.cpp site_growth.cpp stack_gains.cpp
  step_series.cpp summary.cpp
  LINK peakgate_support)
peakgate_test(analysis forecast_test.cpp gate_test.cpp generated_shapes_test.cpp shapes_test.cpp
  stack_gains_test.cpp LINK peakgate_analysis)
