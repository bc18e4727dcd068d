// Threads that allocate, resize and free each other's blocks at random, beside a model of the
// counters. After the last epoch it prints a line for each: of `heap` and then of `cpu`, the bytes
// at its end, and the least and the most that its peak can have been.
//
//   random_allocation SEED THREADS [in_turn] [heap_only]
//
// In turn, the threads take a lock around each call, so the model knows each peak exactly.
#include <c10/core/impl/alloc_cpu.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "peakgate/marks.h"

namespace {

constexpr int kEpochs = 12;
constexpr int kSteps = 8;

class Level {
 public:
  void change(std::int64_t bytes) {
    const std::int64_t level = now_ += bytes;
    for (std::int64_t old = peak_; level > old && !peak_.compare_exchange_weak(old, level);) {
    }
  }
  [[nodiscard]] std::int64_t now() const { return now_; }
  std::int64_t take_peak() { return peak_.exchange(now_); }

 private:
  std::atomic<std::int64_t> now_ = 0;
  std::atomic<std::int64_t> peak_ = 0;
};

/// A call takes effect at some moment within it, so the true level is always between these two.
struct Model {
  Level least;
  Level most;

  template <typename Call>
  void around(std::int64_t change, Call call) {
    (change > 0 ? most : least).change(change);
    call();
    (change > 0 ? least : most).change(change);
  }
};

struct Place {
  std::mutex lock;
  void* block = nullptr;
  std::int64_t bytes = 0;
};

std::array<Model, 2> models;
std::array<Place, 20'000> places;  // Several times what a thread's youngest blocks have room for.
std::mutex turn;

void* allocate_somehow(std::int64_t bytes, std::uint64_t choice) {
  void* block = nullptr;
  switch (choice % 3) {
    case 0:
      return std::malloc(bytes);
    case 1:
      return std::calloc(bytes, 1);
    default:
      return posix_memalign(&block, 128, bytes) == 0 ? block : nullptr;
  }
}

void change(Place& place, bool is_tensor, std::int64_t bytes, std::uint64_t choice) {
  Model& model = models[is_tensor ? 1 : 0];
  if (place.block == nullptr) {
    model.around(bytes, [&] {
      place.block = is_tensor ? c10::alloc_cpu(bytes) : allocate_somehow(bytes, choice);
    });
  } else if (is_tensor || choice % 4 != 0) {
    model.around(-place.bytes,
                 [&] { is_tensor ? c10::free_cpu(place.block) : std::free(place.block); });
    place.block = nullptr;
  } else {
    model.least.change(-place.bytes);  // In the middle of the call, neither block need count.
    model.most.change(std::max<std::int64_t>(0, bytes - place.bytes));
    place.block = std::realloc(place.block, bytes);  // NOLINT(bugprone-suspicious-realloc-usage)
    model.most.change(std::min<std::int64_t>(0, bytes - place.bytes));
    model.least.change(bytes);
  }
  place.bytes = bytes;
}

/// Some steps leave a thread idle, some keep it to a few blocks, and some send it everywhere.
void work(std::mt19937_64& random, int calls, bool in_turn, bool with_tensors) {
  const std::size_t reach = std::array<std::size_t, 4>{0, 16, 500, places.size()}[random() % 4];
  const std::size_t first = random() % (places.size() - reach + 1);
  for (int call = 0; reach > 0 && call < calls; ++call) {
    const std::size_t index = first + (random() % reach);
    const std::scoped_lock hold(in_turn ? turn : places[index].lock);
    const auto bytes = static_cast<std::int64_t>(1 + (random() % (1U << (random() % 15))));
    change(places[index], with_tensors && index % 3 == 0, bytes, random());
  }
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::uint64_t seed = std::stoull(argv[1]);
  const int count = std::stoi(argv[2]);
  const std::set<std::string> words(argv + 3, argv + argc);
  const bool in_turn = words.contains("in_turn");
  const bool with_tensors = !words.contains("heap_only");
  c10::free_cpu(c10::alloc_cpu(1));

  std::barrier together(count + 1);
  std::vector<std::jthread> threads(count);
  for (int number = 0; number < count; ++number) {
    threads[number] = std::jthread([&, number] {
      std::mt19937_64 random((seed * 1000) + number);
      together.arrive_and_wait();
      for (int step = 0; step < kEpochs * kSteps; ++step) {
        together.arrive_and_wait();
        if (step >= kSteps) work(random, 4000 / count, in_turn, with_tensors);  // Epoch 0 is idle.
        together.arrive_and_wait();
      }
      together.arrive_and_wait();
    });
  }
  together.arrive_and_wait();
  std::array<std::array<std::int64_t, 6>, kEpochs> lines{};
  for (auto& line : lines) {
    const peakgate::Epoch epoch;
    const peakgate::Phase phase("train");
    for (int i = 0; i < kSteps; ++i) {
      const peakgate::Step step;
      together.arrive_and_wait();
      together.arrive_and_wait();
    }
    auto& [heap, cpu] = models;
    line = {heap.most.now(), heap.least.take_peak(), heap.most.take_peak(),
            cpu.most.now(),  cpu.least.take_peak(),  cpu.most.take_peak()};
  }
  together.arrive_and_wait();
  for (const auto& line : lines) {
    std::printf("model %ld %ld %ld %ld %ld %ld\n", line[0], line[1], line[2], line[3], line[4],
                line[5]);
  }
}
