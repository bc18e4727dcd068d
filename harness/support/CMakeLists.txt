peakgate_library(support files.cpp text.cpp units.cpp LINK fmt::fmt)
