#include "analysis/peak/composition.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <span>

#include "analysis/phases.h"

namespace peakgate {
namespace {

constexpr std::size_t kMostPoints = 400;
constexpr std::size_t kMostLevels = 64;
constexpr std::size_t kMostModules = 200;

/// "layers.#15.mlp" gives "layers.*.mlp".
std::string folded(std::string path) {
  for (std::size_t at = 0; (at = path.find(kRepeated, at)) != std::string::npos;)
    path.replace(at, path.find('.', at) - at, "*");
  return path;
}

/// The model's own line, even in an installed package, and not the user's one call of a framework.
Frame models_line(const Origin& origin) {
  for (const Frame& frame : origin.stack()) {
    const bool is_pytorchs = frame.file.find("-packages/torch/") != std::string::npos;
    const bool is_installed = frame.file.find("-packages/") != std::string::npos;
    if (frame.module.empty() && !is_pytorchs && is_installed &&
        frame.file.find("/peakgate/") == std::string::npos)
      return frame;
    if (frame.file == origin.place.file && frame.line == origin.place.line) break;
  }
  return origin.place;
}

/// The highest of each of at most `most` equal parts.
template <typename Point, typename Height>
std::vector<Point> thinned(const std::vector<Point>& points, std::size_t most, Height height) {
  const std::size_t count = std::min(most, points.size());
  std::vector<Point> thin;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t first = i * points.size() / count;
    const std::size_t last = (i + 1) * points.size() / count;
    thin.push_back(std::ranges::max(std::span(points).subspan(first, last - first), {}, height));
  }
  return thin;
}

bool is_within(const std::string& path, const std::string& branch) {
  return path == branch || (!branch.empty() && path.starts_with(branch + "."));
}

/// Goes down the tree of modules for as long as one child has most of its parent's bytes.
std::pair<std::string, Bytes> branch_with_most(const std::map<std::string, Bytes>& by_module) {
  std::pair<std::string, Bytes> branch;
  for (bool is_root = true;; is_root = false) {
    const std::size_t start = is_root ? 0 : branch.first.size() + 1;
    std::map<std::string, Bytes> children;
    for (const auto& [path, bytes] : by_module) {
      if (is_root || (path != branch.first && is_within(path, branch.first)))
        children[path.substr(0, path.find('.', start))] += bytes;
    }
    if (children.empty()) return branch;
    const auto& child = *std::ranges::max_element(children, {}, [](auto& it) { return it.second; });
    if (!is_root && child.second * 2 <= branch.second) return branch;
    branch = child;
  }
}

class Composer {
 public:
  Composer(const PeakStep& step, const std::string& pool)
      : step_(step), natures_(natures_in(step, pool)) {
    std::vector<std::pair<std::int64_t, std::size_t>> events;
    ByKind level{};
    for (std::size_t i = 0; i < step.tensors.size(); ++i) {
      const StepTensor& tensor = step.tensors[i];
      if (tensor.born == 0) level[natures_[i].kind] += tensor.bytes;
      for (const std::int64_t time : {tensor.born, tensor.died}) {
        if (time != 0) events.emplace_back(time, i);
      }
    }
    std::ranges::sort(events);
    timeline_.push_back(peak_ = level);
    for (const auto& [time, i] : events) {
      const StepTensor& tensor = step.tensors[i];
      level[natures_[i].kind] += time == tensor.born ? tensor.bytes : -tensor.bytes;
      timeline_.push_back(level);
      if (level.total() <= peak_.total()) continue;
      peak_ = level;
      time_ = time;
      last_born_ = i;
    }
  }

  [[nodiscard]] Bytes followed() const { return peak_.total(); }

  /// `rest` is what the pool had beside the tensors that were followed.
  [[nodiscard]] Composition compose(Bytes rest, const Moment& moment) const {
    Composition all{.kinds = peak_,
                    .modules = modules(rest),
                    .has_backward = step_.has_backward,
                    .recomputes = std::ranges::count(step_.tensors, StepTensor::Stage::kRecompute,
                                                     &StepTensor::stage) > 0,
                    .moment = moment,
                    .stage = "other",
                    .timeline = thinned(timeline_, kMostPoints, &ByKind::total)};
    all.kinds[Kind::kOther] += rest;
    for (ByKind& point : all.timeline) point[Kind::kOther] += rest;
    for (const ByKind& point : thinned(all.timeline, kMostLevels, &ByKind::total))
      all.levels.push_back(point.total());
    if (last_born_) {
      const StepTensor& tensor = step_.tensors[*last_born_];
      constexpr std::array kStages{"other", "forward", "backward", "backward"};
      all.stage = natures_[*last_born_].is_in_optimizer
                      ? "optimizer"
                      : kStages.at(static_cast<std::size_t>(tensor.stage));
      const bool is_of_no_pass = tensor.module == 0 && !step_.has_backward;
      if (all.stage == "forward" && (is_of_no_pass || natures_[*last_born_].is_in_setup))
        all.stage = "other";
      if (all.stage == "forward" || all.stage == "backward")
        all.module = step_.modules[tensor.module];
      std::erase(all.module, kRepeated);
    }
    std::vector<LiveTensor> live;
    for (std::size_t i = 0; i < step_.tensors.size(); ++i) {
      if (is_live(step_.tensors[i])) live.push_back({&step_.tensors[i], natures_[i], name_of(i)});
    }
    all.advice = advice_on_peak(all, live);
    return all;
  }

 private:
  [[nodiscard]] bool is_live(const StepTensor& tensor) const {
    return tensor.born <= time_ && (tensor.died == 0 || tensor.died > time_);
  }

  [[nodiscard]] std::string name_of(std::size_t i) const {
    return natures_[i].is_workspace ? "(workspaces)"
                                    : folded(step_.modules[step_.tensors[i].module]);
  }

  [[nodiscard]] std::vector<ModuleShare> modules(Bytes rest) const {
    std::map<std::string, ModuleShare> shares;
    std::map<std::tuple<std::string, Kind, const Origin*>, Bytes> by_origin;
    std::map<std::pair<std::string, Kind>, std::pair<Bytes, const Origin*>> most;
    if (rest > 0) shares[""].kinds[Kind::kOther] = rest;
    for (std::size_t i = 0; i < step_.tensors.size(); ++i) {
      const StepTensor& tensor = step_.tensors[i];
      if (!is_live(tensor)) continue;
      const std::string name = name_of(i);
      const Kind kind = natures_[i].kind;
      shares[name].kinds[kind] += tensor.bytes;
      const Bytes bytes = by_origin[{name, kind, tensor.forward.get()}] += tensor.bytes;
      if (auto& best = most[{name, kind}]; bytes > best.first) best = {bytes, tensor.forward.get()};
    }
    for (const auto& [key, best] : most)
      shares[key.first].places.at(static_cast<std::size_t>(key.second)) = models_line(*best.second);
    std::vector<ModuleShare> all;
    for (auto& [name, share] : shares) all.emplace_back(std::move(share)).name = name;
    const auto sort = [&] {
      std::ranges::stable_sort(all, std::greater(), [](auto& one) { return one.kinds.total(); });
    };
    sort();
    if (all.size() <= kMostModules) return all;
    ModuleShare others{.name = "(others)"};
    for (const ModuleShare& share : std::span(all).subspan(kMostModules - 1))
      std::ranges::transform(others.kinds, share.kinds, others.kinds.begin(), std::plus());
    all.resize(kMostModules);
    all.back() = others;
    sort();
    return all;
  }

  const PeakStep& step_;
  std::vector<Nature> natures_;
  std::vector<ByKind> timeline_;
  ByKind peak_{};
  std::int64_t time_ = 0;
  std::optional<std::size_t> last_born_;
};

}  // namespace

Bytes ByKind::total() const { return std::accumulate(begin(), end(), Bytes{0}); }

ByPool<Composition> compositions_of(const Trace& trace) {
  ByPool<Composition> all;
  for (const auto& [pool, step] : trace.peak_steps) {
    if (!trace.pools.contains(pool)) continue;
    const std::vector<Reading>& readings = trace.pools.at(pool);
    const auto top = std::ranges::max_element(readings, {}, &Reading::peak);
    const Composer composer(step, pool);
    // Threads may be seen in another order here than the pool's own count saw them in.
    const Bytes rest = std::max<Bytes>(0, top->peak - composer.followed());
    if (composer.followed() == 0 || rest > top->peak / 4) continue;
    all[pool] = composer.compose(rest, moment_of(trace, top - readings.begin()));
  }
  return all;
}

std::vector<KindChange> kinds_beside(const Composition& now, const Composition* before) {
  std::vector<KindChange> changes;
  for (std::size_t i = 0; i < kKindNames.size(); ++i) {
    const Bytes earlier = before == nullptr ? now.kinds[i] : before->kinds[i];
    if (now.kinds[i] == 0 && earlier == 0) continue;
    KindChange& one = changes.emplace_back(KindChange{
        .kind = static_cast<Kind>(i), .bytes = now.kinds[i], .change = now.kinds[i] - earlier});
    std::map<std::string, Bytes> by_module;
    for (const ModuleShare& share : now.modules) by_module[share.name] += share.kinds[i];
    if (one.change != 0) {
      for (const ModuleShare& share : before->modules) by_module[share.name] -= share.kinds[i];
    }
    const Bytes sign = one.change < 0 ? -1 : 1;
    for (Bytes& bytes : by_module | std::views::values) bytes *= sign;
    std::tie(one.module, one.of_module) = branch_with_most(by_module);
    one.of_module *= sign;
    Bytes most = 0;
    for (const ModuleShare& share : now.modules) {
      if (is_within(share.name, one.module) && by_module[share.name] > most) {
        most = by_module[share.name];
        one.place = share.places.at(i);
      }
    }
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const KindChange& one) { return std::pair(one.change, one.bytes); });
  return changes;
}

}  // namespace peakgate
