peakgate_library(record reader.cpp)
