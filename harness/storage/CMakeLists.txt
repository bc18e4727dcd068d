peakgate_library(storage
  baseline_file.cpp json_field.cpp json_file.cpp json_text.cpp profile_json.cpp result_file.cpp
  site_json.cpp suite.cpp toml_file.cpp card_file.cpp composition_json.cpp
  recording_file.cpp pool_json.cpp fit_json.cpp
  LINK peakgate_analysis nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
peakgate_test(storage baseline_file_test.cpp LINK peakgate_storage)
