peakgate_library(support
  files.cpp secret_finders.cpp secret_names.cpp secrets.cpp temporary_folder.cpp text.cpp units.cpp
  LINK fmt::fmt ZLIB::ZLIB)
peakgate_test(support secrets_test.cpp text_test.cpp units_test.cpp LINK peakgate_support)
