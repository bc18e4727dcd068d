# These know one processor's registers and system calls. On any other, a virtual run is refused.
set(tracing "")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(tracing listings.cpp request.cpp rules.cpp tracee.cpp tracer.cpp)
endif()
peakgate_library(shield name_tree.cpp overlay.cpp resolver.cpp shield.cpp store.cpp ${tracing}
  LINK peakgate_support)
