peakgate_library(export
  account.cpp difference_text.cpp faults.cpp fit_text.cpp peak_text.cpp phrases.cpp result_json.cpp
  snapshot.cpp status.cpp table.cpp terminal.cpp
  LINK peakgate_storage)
