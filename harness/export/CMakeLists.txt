peakgate_library(export
  account.cpp difference_text.cpp faults.cpp phrases.cpp result_json.cpp run_details.cpp status.cpp
  table.cpp terminal.cpp
  LINK peakgate_storage)
