// The key in a recording of each field, for both its writer and its reader.
#pragma once

#include <array>
#include <tuple>

#include "storage/recording_file.h"

namespace peakgate::recording {

/// `place` gives the field of an object, as std::invoke takes it.
template <typename Place>
struct Field {
  const char* key;
  Place place;
};

template <typename Place>
Field(const char*, Place) -> Field<Place>;

inline constexpr int kFormat = 1;

template <typename T>
inline constexpr auto kFields = nullptr;

/// An enumeration's words, in the order of its values.
template <typename T>
inline constexpr auto kWords = nullptr;

/// Calls `visit(key, place)` for each field.
template <typename T>
void for_each_field(const auto& visit) {
  std::apply([&](const auto&... field) { (visit(field.key, field.place), ...); }, kFields<T>);
}

/// A long list of such objects is stored as an array for each field.
template <typename T>
inline constexpr bool kHasColumns = std::is_same_v<T, Interval> || std::is_same_v<T, Reading> ||
                                    std::is_same_v<T, SiteCount> || std::is_same_v<T, StepTensor>;

/// An Origin, with its frames as numbers in the run's table of them.
struct StoredOrigin {
  std::size_t place = 0;
  std::string source;
  std::vector<std::size_t> stack;
};

// clang-format off
template <> inline constexpr auto kWords<Duty> = std::array{"trainer", "worker", "helper"};
template <> inline constexpr auto kWords<Interval::Place> = std::array{"inside", "between_epochs", "teardown"};
template <> inline constexpr auto kWords<Outcome> = std::array{"completed", "out_of_memory", "timed_out", "failed"};
template <> inline constexpr auto kWords<StepTensor::Stage> = std::array{"other", "forward", "backward", "recompute"};
template <> inline constexpr auto kWords<StepTensor::Label> = std::array{"", "parameter", "buffer", "gradient", "optimizer", "input"};
// clang-format on

template <>
inline constexpr auto kFields<Frame> =
    std::tuple{Field{"file", &Frame::file}, Field{"line", &Frame::line},
               Field{"function", &Frame::function}, Field{"module", &Frame::module}};

template <>
inline constexpr auto kFields<StoredOrigin> =
    std::tuple{Field{"place", &StoredOrigin::place}, Field{"source", &StoredOrigin::source},
               Field{"stack", &StoredOrigin::stack}};

template <>
inline constexpr auto kFields<Remark> =
    std::tuple{Field{"key", &Remark::key}, Field{"text", &Remark::text}};

template <>
inline constexpr auto kFields<Life> = std::tuple{
    Field{"born", &Life::born}, Field{"released", &Life::released}, Field{"epochs", &Life::epochs}};

template <>
inline constexpr auto kFields<Holder> =
    std::tuple{Field{"bytes", &Holder::bytes}, Field{"mechanism", &Holder::mechanism},
               Field{"count", &Holder::count}, Field{"is_scalar", &Holder::is_scalar},
               Field{"text", &Holder::text}};

template <>
inline constexpr auto kFields<Role> =
    std::tuple{Field{"name", &Role::name}, Field{"duty", &Role::duty}, Field{"rank", &Role::rank},
               Field{"prefetch", &Role::prefetch}};

template <>
inline constexpr auto kFields<Sources> =
    std::tuple{Field{"epochs", &Sources::epochs}, Field{"steps", &Sources::steps}};

template <>
inline constexpr auto kFields<Ranks> =
    std::tuple{Field{"job", &Ranks::job}, Field{"world_size", &Ranks::world_size},
               Field{"measured", &Ranks::measured}};

template <>
inline constexpr auto kFields<Held> =
    std::tuple{Field{"bytes", &Held::bytes}, Field{"blocks", &Held::blocks}};

template <>
inline constexpr auto kFields<Reading> =
    std::tuple{Field{"peak", &Reading::peak},
               Field{"end", &Reading::end},
               Field{"blocks", &Reading::blocks},
               Field{"born_in_phase", &Reading::fresh},
               Field{"born_in_step", &Reading::newborn},
               Field{"collected_of_start_up", &Reading::collected},
               Field{"imported", [](auto& it) -> auto& { return it.imported.bytes; }},
               Field{"imported_blocks", [](auto& it) -> auto& { return it.imported.blocks; }},
               Field{"imported_at_peak", &Reading::imported_at_peak}};

template <>
inline constexpr auto kFields<Interval> = std::tuple{Field{"stretch", &Interval::stretch},
                                                     Field{"phase", &Interval::phase},
                                                     Field{"steps", &Interval::steps},
                                                     Field{"at_step_end", &Interval::at_step_end},
                                                     Field{"tensor_work", &Interval::tensor_work},
                                                     Field{"end_us", &Interval::end_us},
                                                     Field{"place", &Interval::place},
                                                     Field{"wraps_up", &Interval::wraps_up}};

template <>
inline constexpr auto kFields<Stretch> =
    std::tuple{Field{"epoch", &Stretch::epoch}, Field{"phase", &Stretch::phase},
               Field{"steps", &Stretch::steps}, Field{"first", &Stretch::first},
               Field{"last", &Stretch::last},   Field{"held", &Stretch::held}};

template <>
inline constexpr auto kFields<SiteCount> =
    std::tuple{Field{"origin", &SiteCount::origin},
               Field{"digest", &SiteCount::digest},
               Field{"is_early", &SiteCount::is_early},
               Field{"is_import", &SiteCount::is_import},
               Field{"is_estimate", &SiteCount::is_estimate},
               Field{"life", &SiteCount::life},
               Field{"step_peak", &SiteCount::step_peak},
               Field{"fullest_step", &SiteCount::fullest_step},
               Field{"last_step", &SiteCount::last_step},
               Field{"later_peak", &SiteCount::later_peak},
               Field{"now", &SiteCount::now}};

template <>
inline constexpr auto kFields<Census> =
    std::tuple{Field{"interval", &Census::interval}, Field{"pools", &Census::pools}};

template <>
inline constexpr auto kFields<StepTensor> =
    std::tuple{Field{"bytes", &StepTensor::bytes},
               Field{"address", &StepTensor::address},
               Field{"born", &StepTensor::born},
               Field{"died", &StepTensor::died},
               Field{"origin", &StepTensor::origin},
               Field{"forward", &StepTensor::forward},
               Field{"module", &StepTensor::module},
               Field{"stage", &StepTensor::stage},
               Field{"label", &StepTensor::label},
               Field{"is_early", &StepTensor::is_early},
               Field{"has_graph", &StepTensor::has_graph},
               Field{"saw_forward", &StepTensor::saw_forward},
               Field{"saw_backward", &StepTensor::saw_backward},
               Field{"outlived_backward", &StepTensor::outlived_backward},
               Field{"steps", &StepTensor::steps}};

template <>
inline constexpr auto kFields<PeakStep> =
    std::tuple{Field{"tensors", &PeakStep::tensors}, Field{"modules", &PeakStep::modules},
               Field{"has_backward", &PeakStep::has_backward}};

template <>
inline constexpr auto kFields<Garbage> =
    std::tuple{Field{"sure", &Garbage::sure}, Field{"possible", &Garbage::possible},
               Field{"is_collected", &Garbage::is_collected}};

template <>
inline constexpr auto kFields<Trace> =
    std::tuple{Field{"role", &Trace::role},
               Field{"sources", &Trace::sources},
               Field{"is_python", &Trace::is_python},
               Field{"has_late_optimizer", &Trace::has_late_optimizer},
               Field{"late_states", &Trace::late_states},
               Field{"is_forked", &Trace::is_forked},
               Field{"garbage", &Trace::garbage},
               Field{"mapped", &Trace::mapped},
               Field{"start_us", &Trace::start_us},
               Field{"stretches", &Trace::stretches},
               Field{"intervals", &Trace::intervals},
               Field{"pools", &Trace::pools},
               Field{"site_counts", &Trace::censuses},
               Field{"holders", &Trace::holders},
               Field{"peak_steps", &Trace::peak_steps},
               Field{"capacities", &Trace::capacities},
               Field{"largest", &Trace::largest},
               Field{"in_graphs", &Trace::in_graphs}};

template <>
inline constexpr auto kFields<Moment> = std::tuple{
    Field{"epoch", &Moment::epoch}, Field{"phase", &Moment::phase}, Field{"step", &Moment::step}};

template <>
inline constexpr auto kFields<OutOfMemoryEvent> =
    std::tuple{Field{"pool", &OutOfMemoryEvent::pool},
               Field{"process", &OutOfMemoryEvent::process},
               Field{"moment", &OutOfMemoryEvent::moment},
               Field{"fatal", &OutOfMemoryEvent::fatal},
               Field{"requested", &OutOfMemoryEvent::requested},
               Field{"limit", &OutOfMemoryEvent::limit},
               Field{"tree_resident", &OutOfMemoryEvent::tree_resident},
               Field{"live", &OutOfMemoryEvent::live},
               Field{"in_stage", &OutOfMemoryEvent::stage},
               Field{"in_module", &OutOfMemoryEvent::module},
               Field{"free", &OutOfMemoryEvent::free},
               Field{"idle_in_graphs", &OutOfMemoryEvent::idle_in_graphs},
               Field{"is_expandable", &OutOfMemoryEvent::is_expandable}};

template <>
inline constexpr auto kFields<Gpu> = std::tuple{
    Field{"model", &Gpu::model}, Field{"memory", &Gpu::memory}, Field{"context", &Gpu::context}};

template <>
inline constexpr auto kFields<MadeUp> = std::tuple{
    Field{"file", &MadeUp::file}, Field{"line", &MadeUp::line}, Field{"what", &MadeUp::what}};

template <>
inline constexpr auto kFields<VirtualRun> =
    std::tuple{Field{"name", [](auto& it) -> auto& { return it.gpu.card.name; }},
               Field{"memory", [](auto& it) -> auto& { return it.gpu.card.memory; }},
               Field{"context", [](auto& it) -> auto& { return it.gpu.card.context; }},
               Field{"count", [](auto& it) -> auto& { return it.gpu.count; }},
               Field{"made_up", &VirtualRun::made_up},
               Field{"missing", &VirtualRun::missing},
               Field{"refused_call", &VirtualRun::refused_call}};

template <>
inline constexpr auto kFields<Measurement> =
    std::tuple{Field{"outcome", &Measurement::outcome},
               Field{"reason", &Measurement::reason},
               Field{"blind_spot", &Measurement::blind_spot},
               Field{"is_garbled", &Measurement::is_garbled},
               Field{"saw_training", &Measurement::saw_training},
               Field{"notes", &Measurement::notes},
               Field{"processes", &Measurement::processes},
               Field{"bystanders", &Measurement::bystanders},
               Field{"ranks", &Measurement::ranks},
               Field{"has_python", &Measurement::has_python},
               Field{"unmeasured", &Measurement::unmeasured},
               Field{"out_of_memory", &Measurement::out_of_memory},
               Field{"gpus", &Measurement::gpus},
               Field{"host_capacity", &Measurement::host_capacity},
               Field{"virtual_run", &Measurement::virtual_run},
               Field{"environment", &Measurement::environment},
               Field{"packages", &Measurement::packages},
               Field{"epoch_steps", &Measurement::epoch_steps},
               Field{"batch", &Measurement::batch}};

template <>
inline constexpr auto kFields<RecordedJob> =
    std::tuple{Field{"name", &RecordedJob::name},
               Field{"variant", &RecordedJob::variant},
               Field{"device", &RecordedJob::device},
               Field{"device_pool", &RecordedJob::device_pool},
               Field{"is_scenario", &RecordedJob::is_scenario},
               Field{"canary", &RecordedJob::canary},
               Field{"command", &RecordedJob::command},
               Field{"to_record", &RecordedJob::to_record},
               Field{"settings", &RecordedJob::settings},
               Field{"repeat", &RecordedJob::repeat},
               Field{"memory_limit", &RecordedJob::memory_limit},
               Field{"device_limit", &RecordedJob::device_limit},
               Field{"step_limit", &RecordedJob::step_limit}};

template <>
inline constexpr auto kFields<Provenance> =
    std::tuple{Field{"time", &Provenance::time}, Field{"folder", &Provenance::folder},
               Field{"commit", &Provenance::commit}, Field{"commit_time", &Provenance::commit_time},
               Field{"is_dirty", &Provenance::is_dirty}};

}  // namespace peakgate::recording
