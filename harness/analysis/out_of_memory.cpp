#include "analysis/out_of_memory.h"

#include <algorithm>

#include "analysis/sentences.h"
#include "analysis/sites/census_views.h"
#include "analysis/sites/sites.h"

namespace peakgate {
namespace {

/// What the caching allocator asks the driver for, when it has no block for a request.
Bytes segment_for(Bytes request) {
  constexpr Bytes kMiB = 1 << 20;
  constexpr Bytes kPage = 2 * kMiB;
  if (request > kMiB && request < 10 * kMiB) return 20 * kMiB;
  return (request + kPage - 1) / kPage * kPage;
}

/// The run was cut at the refusal, so its last census is of that moment.
std::vector<Site> last_sites(const Trace& trace, const std::string& pool) {
  if (trace.censuses.empty() || !trace.pools.contains(pool)) return {};
  const Census& last = trace.censuses.back();
  std::vector<Site> sites =
      census_views::Censuses(trace, pool).gain({&last, &SiteCount::now, last.interval}, {}).sites;
  keep_telling_sites(sites);
  return sites;
}

}  // namespace

void account_for(OutOfMemoryEvent& event, const Measurement& measurement) {
  const std::string device = device_of(event.pool);
  if (!event.fatal || !event.requested || !event.live.contains(reserved_pool(device))) return;
  const auto live = [&](const std::string& pool) {
    return event.live.contains(pool) ? event.live.at(pool).bytes : 0;
  };
  const Bytes reserved = std::max(live(reserved_pool(device)), live(device));
  CardAccount& account = event.account.emplace(
      CardAccount{.tensors = live(device), .other = live(other_pool(device)), .free = event.free});
  account.in_graphs = std::clamp<Bytes>(event.idle_in_graphs, 0, reserved - account.tensors);
  account.cached = reserved - account.tensors - account.in_graphs;
  const Bytes taken = reserved + account.other;
  if (event.limit && (!event.free || *event.limit - taken < *event.free)) {
    account.free = std::max<Bytes>(0, *event.limit - taken);
  } else if (event.free && measurement.gpus.contains(device)) {
    account.elsewhere =
        std::max<Bytes>(0, measurement.gpus.at(device).memory - taken - *event.free);
  }

  const auto requested = static_cast<Bytes>(std::min<std::uint64_t>(*event.requested, 1ULL << 60));
  const Bytes needed = event.pool == device ? segment_for(requested) : requested;
  const Bytes free = account.free.value_or(0);
  const bool cache_had_room = free < needed && free + account.cached >= needed;
  account.is_fragmented = cache_had_room && event.pool == device;
  if (account.is_fragmented) {
    event.cause.advice = event.is_expandable ? say::kStillFragmented() : say::kExpandable();
  } else if (cache_had_room) {
    event.cause.advice = say::kEmptyCache();
  } else if (account.in_graphs > account.tensors) {
    event.cause.advice = say::kGraphPools();
  }
  const auto trace = std::ranges::find(measurement.processes, event.process,
                                       [](const Trace& one) { return one.role.name; });
  if (trace != measurement.processes.end()) event.cause.sites = last_sites(*trace, device);
}

}  // namespace peakgate
