peakgate_library(export
  difference_text.cpp phrases.cpp result_json.cpp run_details.cpp table.cpp terminal.cpp
  LINK peakgate_storage)
