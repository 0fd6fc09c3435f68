#include "services/tracking/experiments/uploader.h"

#include <absl/strings/ascii.h>

#include <cmath>

#include "api/resource/fields.h"
#include "base/crypto.h"
#include "services/tracking/events/folder_reader.h"
#include "services/tracking/experiments/records.h"
#include "services/tracking/tensorboard/points.h"

namespace shunter::experiments {
namespace {

using events::Value;
using tensorboard::Series;

// One commit holds up the others, so it is kept short.
constexpr int64_t kBytesPerCommit = int64_t{4} << 20U;
// It goes into the id of an artifact, between the job's id and `-tb-run`.
constexpr size_t kLongestRunId = 90;
constexpr size_t kLongestTag = 1024;

Nanos NanosOf(double wall_time) {
  constexpr double kYear2200 = 7.25e9;
  return wall_time > 0 && wall_time < kYear2200 ? std::llround(wall_time * 1e6) * kMicrosecond : 0;
}

Series::ValueType TypeOf(const Value& value) {
  if (value.kind == Value::Kind::kScalar) return Series::SCALAR;
  return value.kind == Value::Kind::kTensor ? Series::TENSOR : Series::BLOB_SEQUENCE;
}

// What was read for one commit.
class Batch {
 public:
  Batch(store::Store* store, const tensorboard::Blobs* blobs, TrackedJob* tracked)
      : store_(store), blobs_(blobs), tracked_(tracked) {}

  Status Take(std::string_view folder, events::Entry entry) {
    if (entry.tag.empty() || entry.tag.size() > kLongestTag) return OkStatus();
    auto& [series, points] = PendingFor(RunFor(folder), entry.tag);
    if (entry.plugin.empty()) {
      entry.plugin = series.plugin_name();
      entry.says_blobs = series.value_type() == Series::BLOB_SEQUENCE;
    }
    std::optional<Value> value = events::ValueOf(entry);
    if (!value) return OkStatus();
    if (series.value_type() == Series::VALUE_TYPE_UNSPECIFIED) {
      series.set_value_type(TypeOf(*value));
      series.set_plugin_name(ToUtf8(value->plugin));
      series.set_plugin_data(value->plugin_data);
    }
    // As in TensorBoard, a tag keeps the type of its first value.
    if (TypeOf(*value) != series.value_type()) return OkStatus();
    tensorboard::DataPoint point;
    point.set_step(entry.step);
    *point.mutable_wall_time() = resource::ToTimestamp(NanosOf(entry.wall_time));
    if (value->kind == Value::Kind::kScalar) point.mutable_scalar()->set_value(value->scalar);
    if (value->kind == Value::Kind::kTensor) point.mutable_tensor()->set_value(value->tensor);
    if (value->kind == Value::Kind::kBlobs) point.mutable_blobs();
    for (const std::string& bytes : value->blobs) {
      ASSIGN_OR_RETURN(*point.mutable_blobs()->add_values()->mutable_id(),
                       blobs_->Put(series.name(), bytes));
    }
    tensorboard::AddPoint(point, points);
    return OkStatus();
  }

  Status Store(store::Transaction& transaction) {
    for (auto& [folder, run] : runs_) {
      for (auto& [tag, pending] : run.series) {
        if (pending.points.steps().empty()) continue;
        RETURN_IF_ERROR(EnsureBoardRun(transaction, run.name, run.display_name, *tracked_));
        StatusOr<Series> series =
            tensorboard::AllSeries().Ensure(transaction, pending.series.name(), pending.series);
        const Status stored = series.ok()
                                  ? tensorboard::StorePoints(transaction, *series, pending.points)
                                  : series.status();
        // One series that can never be stored must not hold up the others.
        if (!absl::IsInvalidArgument(stored)) RETURN_IF_ERROR(stored);
      }
    }
    return transaction.Put(*tracked_);
  }

 private:
  struct Pending {
    Series series;
    PointChunk points;
  };

  struct Run {
    std::string name;
    std::string display_name;
    std::map<std::string, Pending, std::less<>> series;
  };

  // Named as the SDK's uploader would, unless that would join two folders in one run.
  Run& RunFor(std::string_view folder) {
    if (const auto known = runs_.find(folder); known != runs_.end()) return known->second;
    const std::string& prefix = tracked_->run_prefix();
    const std::string path =
        ToUtf8(Format("{}{}{}", prefix, prefix.empty() || folder.empty() ? "" : "/", folder));
    Run run{.display_name = path.empty() ? "default" : path};
    std::string id = ToLower(run.display_name.substr(0, kLongestRunId));
    std::ranges::replace_if(id, [](char c) { return !absl::ascii_isalnum(c); }, '-');
    run.name = Format("{}/runs/{}", tracked_->board_experiment(), id);
    const auto stored = store_->Get<vertex::TensorboardRun>(run.name);
    const bool taken = stored.ok() ? stored->display_name() != run.display_name
                                   : std::ranges::any_of(runs_, [&](const auto& other) {
                                       return other.second.name == run.name;
                                     });
    if (taken || id == "-") run.name += "-" + Sha256(folder).substr(0, 8);
    return runs_.emplace(folder, std::move(run)).first->second;
  }

  Pending& PendingFor(Run& run, std::string_view tag) const {
    if (const auto known = run.series.find(tag); known != run.series.end()) return known->second;
    Series fresh;
    fresh.set_display_name(ToUtf8(tag));
    fresh.set_name(Format("{}/{}", tensorboard::SeriesIn(run.name),
                          tensorboard::SeriesIdOf(fresh.display_name())));
    Pending& pending = run.series[std::string(tag)];
    pending.series = store_->Get<Series>(fresh.name()).value_or(fresh);
    pending.points.set_rewinds(true);
    return pending;
  }

  store::Store* store_;
  const tensorboard::Blobs* blobs_;
  TrackedJob* tracked_;
  std::map<std::string, Run, std::less<>> runs_;
};

}  // namespace

StatusOr<bool> UploadSome(store::Store& store, const tensorboard::Blobs& blobs,
                          const std::string& folder, const std::string& fence, TrackedJob tracked) {
  RETURN_IF_ERROR(store.Get<vertex::TensorboardExperiment>(tracked.board_experiment()).status());
  events::FolderReader::Positions before;
  for (const auto& file : tracked.positions())
    before[file.path()] = {.offset = file.offset(), .checksum = file.checksum()};
  events::FolderReader reader(folder, before, fence);
  Batch batch(&store, &blobs, &tracked);
  Status taken;
  const bool more = reader.ReadNew(
      [&](std::string_view run, const events::Entry& entry) {
        if (taken.ok()) taken = batch.Take(run, entry);
      },
      kBytesPerCommit);
  RETURN_IF_ERROR(taken);
  if (reader.Progress() == before) return false;

  tracked.clear_positions();
  for (const auto& [path, position] : reader.Progress()) {
    TrackedJob::FilePosition& file = *tracked.add_positions();
    file.set_path(path);
    file.set_checksum(position.checksum);
    file.set_offset(position.offset);
  }
  RETURN_IF_ERROR(
      store.Write([&](store::Transaction& transaction) { return batch.Store(transaction); }));
  return more;
}

}  // namespace shunter::experiments
