#include "cli/services.h"

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <ranges>
#include <sstream>

#include "cli/installation.h"
#include "cli/options.h"
#include "export/account.h"
#include "export/phrases.h"
#include "record/reader.h"
#include "record/sites_verb.h"
#include "runner/site_record.h"
#include "storage/result_file.h"
#include "support/error.h"
#include "support/files.h"
#include "support/secrets.h"

namespace peakgate::services {
namespace {

/// With arguments or a suite that are bad, the call ran nothing that could print a secret.
void remember_secrets_of_suite(const std::vector<std::string>& arguments) {
  try {
    std::optional<Options> options = parse_options(arguments);
    if (!options) return;
    if (!options->suite) options->suite = find_enclosing_suite();
    installation::load_suite(*options);
  } catch (const InputError&) {
    return;
  }
}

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

int read_results(const std::vector<std::string>& arguments) {
  std::vector<Result> results;
  std::ranges::transform(arguments, std::back_inserter(results), read_result);
  std::cout << to_compact_text(results_with_accounts(results));
  return std::cout.flush() ? 0 : 2;
}

int mask_log(const std::vector<std::string>& arguments) {
  remember_secrets_of_suite({arguments.begin() + 1, arguments.end()});
  const std::ifstream log(arguments.front(), std::ios::binary);
  if (!log) throw InputError(arguments.front() + ": cannot be read");
  std::ostringstream text;
  text << log.rdbuf();
  write_file_atomically(arguments.front(), masked(text.view()));
  return 0;
}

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

}  // namespace peakgate::services
