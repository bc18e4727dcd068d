peakgate_library(support files.cpp text.cpp units.cpp LINK fmt::fmt)
peakgate_test(support text_test.cpp units_test.cpp LINK peakgate_support)
