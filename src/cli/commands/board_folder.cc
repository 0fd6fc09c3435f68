#include "cli/commands/board_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include "api/spec/experiment_shape.h"
#include "services/tracking/events/entry.h"
#include "services/tracking/events/record_reader.h"

namespace shunter::cli {
namespace {

using Series = client::ExperimentClient::Series;

// More than TensorBoard itself keeps of each.
constexpr int kScalarsShown = 10'000;
constexpr int kTensorsShown = 500;
constexpr int kImagesShown = 20;
constexpr std::string_view kProfileFolder = "plugins/profile";

// A name from the service must not lead out of the scratch folder.
std::string Below(const std::string& folder, const std::string& name) {
  return folder + AbsolutePath("/" + name);
}

}  // namespace

StatusOr<BoardFolder> BoardFolder::For(Context& context, const std::string& reference,
                                       std::string scratch) {
  ASSIGN_OR_RETURN(client::JobClient jobs, context.Jobs());
  BoardFolder folder(&context, &jobs.Api(), std::move(scratch));
  StatusOr<spec::AnyJob> job = NotFound("");
  if (!Contains(reference, "/contexts/")) job = jobs.Find(reference);
  if (absl::IsNotFound(job.status())) {
    const auto experiment = client::ExperimentClient(&jobs.Api(), jobs.Parent()).Find(reference);
    if (absl::IsNotFound(experiment.status())) {
      return NotFound(
          "There is no job or experiment {}. `shunter jobs list` and `shunter experiments list` "
          "show them.",
          Quoted(reference));
    }
    ASSIGN_OR_RETURN(folder.experiment_, experiment);
    const std::string uri =
        spec::EntryOf(experiment->metadata(), spec::kLogFolderKey).string_value();
    // The files hold more than was uploaded from them, such as profiles.
    if (uri.empty() || !context.IsLocal() || !IsFolder(folder.LocalFolderOf(uri))) return folder;
    folder.experiment_.reset();
    folder.job_folders_ = {uri};
  } else {
    RETURN_IF_ERROR(job.status());
    folder.job_folders_ = spec::OutputFoldersOf(job->common.job_spec());
    if (job->Collection() == spec::kCustomJobs && !spec::HasEnded(job->common.state()))
      folder.live_job_ = job->common.name();
  }
  if (folder.job_folders_.empty()) {
    return FailedPrecondition(
        "The job has no output folder, and so no event files. Give it baseOutputDirectory, or "
        "--output, and write them to $AIP_TENSORBOARD_LOG_DIR.");
  }
  if (context.IsLocal() && folder.job_folders_.size() == 1)
    folder.path_ = folder.LocalFolderOf(std::exchange(folder.job_folders_, {}).front());
  return folder;
}

Status BoardFolder::Refresh() {
  if (!experiment_) return Show(job_folders_, path_);
  ASSIGN_OR_RETURN(const std::string parent, context_->Parent());
  client::ExperimentClient api(connection_, parent);
  ASSIGN_OR_RETURN(const auto runs, api.RunsOf(*experiment_));
  for (const vertex::Context& run : runs) RETURN_IF_ERROR(ShowRun(api, run));
  return OkStatus();
}

Status BoardFolder::KeepProfiles() {
  if (job_folders_.empty() || live_job_.empty() || context_->IsVertex()) return OkStatus();
  client::StorageClient storage(connection_);
  const std::string captures = JoinPath(path_, kProfileFolder);
  for (const std::string& capture : ListFolder(captures).value_or(Strings())) {
    for (const std::string& name : ListFolder(JoinPath(captures, capture)).value_or(Strings())) {
      if (!name.ends_with(".xplane.pb")) continue;
      const std::string path = Format("{}/{}/{}", kProfileFolder, capture, name);
      ASSIGN_OR_RETURN(const auto uri, resource::ParseObjectUri(job_folders_.front() + path));
      ASSIGN_OR_RETURN(const Fd file, Open(JoinPath(path_, path), O_RDONLY));
      ASSIGN_OR_RETURN(const int64_t size, FileSize(file.Get()));
      const StatusOr<client::ObjectSummary> kept = storage.Stat(uri);
      if (!kept.ok() || kept->size < size) RETURN_IF_ERROR(storage.Upload(file.Get(), uri));
    }
  }
  return OkStatus();
}

std::string BoardFolder::LocalFolderOf(const std::string& uri) const {
  return Below(context_->State().Buckets(), std::string(Cut(uri, "://").second));
}

Status BoardFolder::Show(const Strings& uris, const std::string& place) {
  for (const std::string& uri : uris) {
    const std::string folder = LocalFolderOf(uri);
    const std::string path = Format("{}/{}", place, BaseName(folder));
    RETURN_IF_ERROR(MakeFolders(place));
    if (!context_->IsLocal()) {
      RETURN_IF_ERROR(Copy(uri, uris.size() == 1 ? place : path));
    } else if (symlink(folder.c_str(), path.c_str()) != 0 && errno != EEXIST) {
      return SystemError("Cannot make {}", path);
    }
  }
  return OkStatus();
}

Status BoardFolder::Copy(const std::string& uri, const std::string& place) {
  ASSIGN_OR_RETURN(const resource::ObjectUri folder, resource::ParseObjectUri(uri));
  client::StorageClient storage(connection_);
  std::vector<client::ObjectSummary> wanted;
  const Status listed = storage.List(
      folder.bucket, {.prefix = folder.object, .recursive = true},
      [&](const client::ObjectSummary& object) {
        if (!object.name.ends_with('/') && (Contains(BaseName(object.name), "tfevents") ||
                                            Contains(object.name, "/plugins/profile/")))
          wanted.push_back(object);
        return OkStatus();
      });
  if (!absl::IsNotFound(listed)) RETURN_IF_ERROR(listed);
  for (const client::ObjectSummary& object : wanted) {
    const std::string path = Below(place, object.name.substr(folder.object.size()));
    RETURN_IF_ERROR(MakeFolders(ParentOf(path)));
    ASSIGN_OR_RETURN(const Fd file, Open(path, O_WRONLY | O_CREAT | O_APPEND));
    ASSIGN_OR_RETURN(const int64_t size, FileSize(file.Get()));
    if (size >= object.size) continue;
    // Event files only grow. One that has grown again since the listing is left for the next time.
    const Status read =
        storage.Read(folder.bucket, object, size, object.size,
                     [&](std::string_view bytes) { return WriteAll(file.Get(), bytes); });
    if (!absl::IsNotFound(read)) RETURN_IF_ERROR(read);
  }
  return OkStatus();
}

Status BoardFolder::ShowRun(client::ExperimentClient& api, const vertex::Context& run) {
  const std::string place = Below(path_, run.display_name());
  ASSIGN_OR_RETURN(const std::vector<Series> all, api.SeriesOf(run));
  for (const Series& series : all) RETURN_IF_ERROR(WriteSeries(api, series, place));
  ASSIGN_OR_RETURN(client::JobClient jobs, context_->Jobs());
  for (const std::string& name : spec::JobsOf(run)) {
    if (const StatusOr<spec::AnyJob> job = jobs.Find(name); job.ok())
      RETURN_IF_ERROR(Show(spec::OutputFoldersOf(job->common.job_spec()), place));
  }
  return OkStatus();
}

// As a new file each time: to TensorBoard, steps that begin again replace those before them.
Status BoardFolder::WriteSeries(client::ExperimentClient& api, const Series& series,
                                const std::string& place) {
  Written& written = written_[series.name()];
  const std::string version = Format("{} {}", series.metadata().ShortDebugString(),
                                     series.update_time().ShortDebugString());
  if (written.version == version) return OkStatus();
  using Kind = events::Value::Kind;
  events::Value value{
      .kind = Kind::kBlobs, .plugin = series.plugin_name(), .plugin_data = series.plugin_data()};
  int most = kImagesShown;
  if (series.value_type() != Series::BLOB_SEQUENCE) {
    value.kind = series.value_type() == Series::SCALAR ? Kind::kScalar : Kind::kTensor;
    most = value.kind == Kind::kScalar ? kScalarsShown : kTensorsShown;
  }
  ASSIGN_OR_RETURN(const vertex::TimeSeriesData data, api.Read(series, most));
  std::string bytes = events::FrameRecord(events::EncodeFirstEvent());
  for (const vertex::TimeSeriesDataPoint& point : data.values()) {
    value.scalar = point.scalar().value();
    value.tensor = point.tensor().value();
    value.blobs = api.BlobsOf(series, point).value_or(Strings());
    if (value.kind == Kind::kBlobs && value.blobs.empty()) continue;
    const double seconds =
        static_cast<double>(resource::FromTimestamp(point.wall_time())) / kSecond;
    bytes += events::FrameRecord(
        events::EncodeEvent(series.display_name(), point.step(), seconds, value));
  }
  RETURN_IF_ERROR(MakeFolders(place));
  const std::string file = Format("{}/events.out.tfevents.{}", place, NowNanos());
  RETURN_IF_ERROR(WriteFile(file, bytes));
  unlink(std::exchange(written, {.version = version, .file = file}).file.c_str());
  return OkStatus();
}

}  // namespace shunter::cli
