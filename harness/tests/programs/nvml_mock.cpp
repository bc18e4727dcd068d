// As much of NVML as tells of a card's processes: the one in the file CLIENT_FILE holds
// CLIENT_BYTES, beside OTHER_CLIENTS more.
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>

extern "C" {

struct Client {
  unsigned pid;
  std::uint64_t bytes;
  std::uint64_t instances;
};

int nvmlInit_v2() { return 0; }

int nvmlDeviceGetHandleByUUID(const char* uuid, void** /*device*/) {
  return std::string_view(uuid).size() == 40 ? 0 : 2;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void* /*device*/, unsigned* count, Client* clients) {
  *count = 1 + std::stoi(std::getenv("OTHER_CLIENTS"));
  for (unsigned i = 0; i < *count; ++i)
    clients[i] = {1, std::stoull(std::getenv("CLIENT_BYTES")), 0};
  std::ifstream(std::getenv("CLIENT_FILE")) >> clients[0].pid;
  return 0;
}
}
