peakgate_library(runner
  collect.cpp facts.cpp gpus.cpp libtorch_version.cpp measure.cpp memory_watch.cpp outcome.cpp
  process_record.cpp process_tree.cpp roles.cpp supervisor.cpp
  LINK peakgate_record peakgate_support ${CMAKE_DL_LIBS})
peakgate_test(runner process_record_test.cpp LINK peakgate_runner)
