#include "cli/watch_sites.h"

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <ranges>

#include "export/phrases.h"
#include "record/reader.h"
#include "record/sites_verb.h"
#include "runner/site_record.h"
#include "support/error.h"

namespace peakgate {
namespace {

Census read_census() {
  SiteRecord sites;
  bool is_sound = true;
  const auto add = [&](const auto& entry) {
    if constexpr (requires { sites.add(entry); }) is_sound &= sites.add(entry);
  };
  std::ifstream input("/proc/self/fd/0", std::ios::binary);
  const std::vector<std::uint8_t> log(std::istreambuf_iterator<char>(input), {});
  const bool is_whole =
      record::for_each_entry(log, [&](const auto& entry) { std::visit(add, entry); });
  if (!is_whole || !is_sound) throw InputError("the stacks are not from this release's probe");
  sites.end_census(0);
  Trace moment;
  moment.intervals.resize(1);
  Origins origins("");
  return sites.censuses(moment, 0, {}, origins).front();
}

}  // namespace

int print_watch_sites() {
  std::map<std::string, Site> by_place;
  for (const auto& [pool, counts] : read_census().pools) {
    for (const SiteCount& count : counts) {
      Site& site = by_place[describe(count.origin->place)];
      site.origin = count.origin;
      site.bytes += count.now;
    }
  }
  for (int shown = 0; shown < record::kMostSitesShown && !by_place.empty(); ++shown) {
    auto sites = std::views::values(by_place);
    Site& site = *std::ranges::max_element(sites, {}, &Site::bytes);
    if (site.bytes <= 0) break;
    std::printf("  %s\n", describe(site).c_str());
    if (!site.origin->source.empty()) std::printf("    %s\n", site.origin->source.c_str());
    site.bytes = 0;
  }
  return 0;
}

}  // namespace peakgate
