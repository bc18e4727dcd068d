// A stand-in for libcuda.so.1: only what peakgate asks to learn a GPU's model and size.
#include <cstdio>

#include "tests/cuda/stand_in_gpu.h"

extern "C" {

int cuInit(unsigned /*flags*/) { return 0; }

int cuDeviceGetCount(int* count) {
  *count = stand_in::kDevices;
  return 0;
}

int cuDeviceGet(int* device, int index) {
  *device = index;
  return 0;
}

int cuDeviceGetName(char* name, int size, int /*device*/) {
  std::snprintf(name, size, "%s", stand_in::kModel);
  return 0;
}

int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
  *bytes = stand_in::kMemory;
  return 0;
}
}
