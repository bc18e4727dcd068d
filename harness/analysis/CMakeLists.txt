peakgate_library(analysis
  baseline.cpp climb.cpp coverage.cpp gate.cpp phase_shapes.cpp process_report.cpp result.cpp
  shapes.cpp step_series.cpp summary.cpp
  LINK peakgate_support)
