#include "services/tracking/experiments/records.h"

#include "api/resource/names.h"
#include "api/spec/any_job.h"
#include "api/spec/experiment_shape.h"
#include "api/spec/owners.h"
#include "api/store/owners.h"
#include "base/file.h"
#include "services/tracking/metadata/graph.h"
#include "services/tracking/tensorboard/kinds.h"

namespace shunter::experiments {
namespace {

using store::Transaction;
using vertex::Context;

constexpr const char* kSchemaVersion = "0.0.1";
constexpr const char* kRunning = "RUNNING";

google::protobuf::Value& At(google::protobuf::Struct& object, const std::string& key) {
  return (*object.mutable_fields())[key];
}

Context NewContext(std::string_view schema, const std::string& display_name) {
  Context context;
  context.set_display_name(display_name);
  context.set_schema_title(std::string(schema));
  context.set_schema_version(kSchemaVersion);
  return context;
}

std::string ContextFor(const std::string& board_experiment) {
  return Format("{}/metadataStores/default/contexts/{}", resource::LocationOf(board_experiment),
                BaseName(board_experiment));
}

Status EnsureExperiment(Transaction& transaction, const std::string& name, Context fresh) {
  At(*fresh.mutable_metadata(), "experiment_deleted").set_bool_value(false);
  RETURN_IF_ERROR(metadata::EnsureDefaultStore(transaction, name));
  return metadata::Contexts().Ensure(transaction, name, std::move(fresh)).status();
}

StatusOr<Context> EnsureRun(Transaction& transaction, const std::string& experiment,
                            const std::string& name, TrackedJob& tracked) {
  Context run = NewContext(spec::kRunSchema, spec::RunNameIn(experiment, name));
  At(*run.mutable_metadata(), spec::kParametersKey).mutable_struct_value();
  At(*run.mutable_metadata(), spec::kMetricsKey).mutable_struct_value();
  At(*run.mutable_metadata(), spec::kStateKey).set_string_value(kRunning);
  RETURN_IF_ERROR(metadata::Contexts().Ensure(transaction, name, std::move(run)).status());
  RETURN_IF_ERROR(metadata::AddChild(transaction, experiment, name));
  if (std::ranges::count(tracked.runs(), name) == 0) tracked.add_runs(name);
  return transaction.Get<Context>(name);
}

Status JoinExperiment(Transaction& transaction, const vertex::CustomJob& job, TrackedJob& tracked) {
  const StatusOr<std::string> experiment =
      metadata::Contexts().Canonical(job.job_spec().experiment());
  const StatusOr<std::string> name =
      metadata::Contexts().Canonical(job.job_spec().experiment_run());
  if (!experiment.ok() || !name.ok()) return OkStatus();
  RETURN_IF_ERROR(EnsureExperiment(transaction, *experiment,
                                   NewContext(spec::kExperimentSchema, BaseName(*experiment))));
  ASSIGN_OR_RETURN(Context run, EnsureRun(transaction, *experiment, *name, tracked));
  At(*run.mutable_metadata(), spec::kStateKey).set_string_value(kRunning);
  auto& entry = *At(*run.mutable_metadata(), spec::kJobsKey).mutable_list_value()->add_values();
  At(*entry.mutable_struct_value(), spec::kJobNameKey).set_string_value(job.name());
  return operations::Kind::Save(transaction, run);
}

// The trials of a search share one, which is named after the search. "" if nothing is uploaded.
std::string BoardExperimentOf(const vertex::CustomJob& job) {
  const StatusOr<std::string> board = tensorboard::Boards().Canonical(job.job_spec().tensorboard());
  if (!board.ok() || spec::OutputOf(job.job_spec()).empty()) return "";
  const std::string search = spec::SearchIdOf(job);
  return Format("{}/experiments/{}", *board, search.empty() ? BaseName(job.name()) : search);
}

Status JoinBoard(Transaction& transaction, const vertex::CustomJob& job, TrackedJob& tracked) {
  tracked.set_board_experiment(BoardExperimentOf(job));
  if (tracked.board_experiment().empty()) return OkStatus();
  const std::string name = resource::ParentNameOf(tracked.board_experiment());
  std::string base = spec::OutputOf(job.job_spec());
  if (base.ends_with('/')) base.pop_back();
  const std::string search = spec::SearchIdOf(job);
  const std::string id = BaseName(tracked.board_experiment());
  tracked.set_log_uri(base + "/logs/");
  // The second stage of a NAS job uses the ids of the first again.
  const char* stage = ParentOf(base).ends_with("/nas/train") ? "train" : "trial";
  if (!search.empty()) tracked.set_run_prefix(Format("{}-{}", stage, BaseName(base)));

  vertex::Tensorboard board;
  board.set_display_name(BaseName(name));
  board.set_blob_storage_path_prefix(std::string(tensorboard::kBlobBucket));
  RETURN_IF_ERROR(tensorboard::Boards().Ensure(transaction, name, board).status());

  vertex::TensorboardExperiment experiment;
  experiment.set_display_name(id);
  experiment.set_description(job.display_name());
  experiment.set_source(job.name());
  RETURN_IF_ERROR(tensorboard::Experiments()
                      .Ensure(transaction, tracked.board_experiment(), experiment)
                      .status());

  Context context = NewContext(spec::kExperimentSchema, id);
  context.set_description(job.display_name());
  At(*context.mutable_metadata(), "backing_tensorboard_resource").set_string_value(name);
  At(*context.mutable_metadata(), spec::kLogFolderKey)
      .set_string_value(search.empty() ? tracked.log_uri() : ParentOf(base) + "/");
  return EnsureExperiment(transaction, ContextFor(tracked.board_experiment()), std::move(context));
}

std::string RunStateAfter(vertex::JobState state) {
  if (state == vertex::JOB_STATE_SUCCEEDED) return "COMPLETE";
  return state == vertex::JOB_STATE_FAILED ? "FAILED" : "CANCELLED";
}

}  // namespace

std::string TrackedNameOf(const vertex::CustomJob& job) {
  if (job.job_spec().tensorboard().empty() && job.job_spec().experiment().empty()) return "";
  return Format("{}/{}", kTrackedJobs, BaseName(job.name()));
}

std::string ExperimentOf(const vertex::CustomJob& job) {
  const std::string of_board = BoardExperimentOf(job);
  return metadata::Contexts()
      .Canonical(job.job_spec().experiment())
      .value_or(of_board.empty() ? "" : ContextFor(of_board));
}

Status BeginTracking(Transaction& transaction, const vertex::CustomJob& job) {
  TrackedJob tracked;
  tracked.set_name(TrackedNameOf(job));
  if (tracked.name().empty()) return OkStatus();
  tracked.set_job(job.name());
  const store::ActingFor acting(spec::OwnerOf(job));
  for (const auto join : {JoinExperiment, JoinBoard}) {
    // Names that do not fit together cost the job its record, and not its training.
    const Status joined = join(transaction, job, tracked);
    if (!absl::IsInvalidArgument(joined) && !absl::IsNotFound(joined)) RETURN_IF_ERROR(joined);
  }
  return transaction.Put(tracked);
}

Status EnsureBoardRun(Transaction& transaction, const std::string& name, const std::string& folder,
                      TrackedJob& tracked) {
  vertex::TensorboardRun run;
  run.set_display_name(folder);
  const Status inserted = tensorboard::Runs().Insert(transaction, name, run);
  if (!inserted.ok()) return absl::IsAlreadyExists(inserted) ? OkStatus() : inserted;

  const std::string experiment = ContextFor(tracked.board_experiment());
  const std::string context = Format("{}-{}", experiment, BaseName(name));
  // The experiment may have been deleted while its TensorboardExperiment stayed.
  if (!transaction.Get<Context>(experiment).ok()) return OkStatus();
  RETURN_IF_ERROR(EnsureRun(transaction, experiment, context, tracked).status());
  vertex::Artifact link;
  link.set_schema_title("google.VertexTensorboardRun");
  link.set_schema_version(kSchemaVersion);
  link.set_state(vertex::Artifact::LIVE);
  At(*link.mutable_metadata(), spec::kBoardRunKey).set_string_value(name);
  At(*link.mutable_metadata(), "vertex_experiment_tracking").set_bool_value(true);
  ASSIGN_OR_RETURN(
      link, metadata::Artifacts().Ensure(transaction, spec::BoardRunArtifactOf(context), link));
  return metadata::AddMember(transaction, context, link.name());
}

Status EndTracking(Transaction& transaction, const TrackedJob& tracked, vertex::JobState state) {
  for (const std::string& name : tracked.runs()) {
    StatusOr<Context> run = transaction.Get<Context>(name);
    if (!run.ok() || spec::EntryOf(run->metadata(), spec::kStateKey).string_value() != kRunning)
      continue;
    // Other jobs may still be logging to it.
    const bool in_use = std::ranges::any_of(spec::JobsOf(*run), [&](const std::string& job) {
      return job != tracked.job() &&
             transaction.Get<TrackedJob>(Format("{}/{}", kTrackedJobs, BaseName(job))).ok();
    });
    if (in_use) continue;
    At(*run->mutable_metadata(), spec::kStateKey).set_string_value(RunStateAfter(state));
    RETURN_IF_ERROR(operations::Kind::Save(transaction, *run));
  }
  return transaction.Delete(tracked.name());
}

}  // namespace shunter::experiments
