peakgate_library(storage
  baseline_file.cpp epoch_json.cpp json_field.cpp json_text.cpp suite.cpp
  LINK peakgate_analysis nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
