#include "server/owner_checks.h"

#include <google/protobuf/reflection.h>
#include <google/protobuf/util/message_differencer.h>

#include <set>

#include "api/resource/names.h"
#include "api/spec/experiment_shape.h"
#include "api/store/owners.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/metadata_service.pb.h"
#include "google/cloud/aiplatform/v1/pipeline_service.pb.h"
#include "google/cloud/aiplatform/v1/tensorboard_service.pb.h"
#include "google/logging/v2/logging.pb.h"
#include "proto/ml_engine.pb.h"
#include "services/jobs/job_access.h"
#include "services/jobs/roster.h"
#include "services/logs/entry_files.h"
#include "services/training/follower.h"
#include "services/tuning/records.h"

namespace shunter::server {
namespace {

template <typename Request>
const Request& RequestOf(const CheckedCall& call) {
  return static_cast<const Request&>(call.request);
}

StatusOr<Strings> TextsAt(const google::protobuf::Message& request, const std::string& path) {
  std::vector<const google::protobuf::Message*> holders = {&request};
  Strings texts;
  for (const std::string& name : Split(path, '.')) {
    for (const google::protobuf::Message* holder : std::exchange(holders, {})) {
      const auto* field = holder->GetDescriptor()->FindFieldByName(name);
      if (field == nullptr) return Internal("{} has no field {}.", request.GetTypeName(), path);
      const google::protobuf::Reflection& reflection = *holder->GetReflection();
      const bool is_text = field->message_type() == nullptr;
      if (field->is_repeated() && is_text) {
        for (const std::string& text : reflection.GetRepeatedFieldRef<std::string>(*holder, field))
          texts.push_back(text);
      } else if (field->is_repeated()) {
        for (int i = 0; i < reflection.FieldSize(*holder, field); ++i)
          holders.push_back(&reflection.GetRepeatedMessage(*holder, field, i));
      } else if (is_text) {
        texts.push_back(reflection.GetString(*holder, field));
      } else {
        holders.push_back(&reflection.GetMessage(*holder, field));
      }
    }
  }
  return texts;
}

StatusOr<std::string> StoredNameOf(std::string_view given) {
  ASSIGN_OR_RETURN(const resource::Name name, resource::ParseName(given));
  return name.Canonical();
}

// Earlier versions recorded no owner of a pipeline or a model, but its job tells. "" for others.
std::string JobBehind(const store::Snapshot& snapshot, std::string name) {
  if (BaseName(ParentOf(name)) == "models") {
    const auto first = snapshot.Get<vertex::Model>(name + "/versions/1");
    name = first.ok() ? first->training_pipeline() : "";
  }
  if (BaseName(ParentOf(name)) != "trainingPipelines") return "";
  const auto pipeline = snapshot.Get<vertex::TrainingPipeline>(name);
  return pipeline.ok() ? training::BackingJobOf(*pipeline) : "";
}

// NOT_FOUND if there is no such resource, so that a name which the method reads otherwise than this
// does is never let through.
Status AuthorizeOnResource(const CheckedCall& call, std::string_view verb, std::string_view given) {
  ASSIGN_OR_RETURN(std::string name, StoredNameOf(given));
  // Versions and evaluations are parts of their model.
  if (const Strings parts = Split(name, '/'); parts.size() > 5 && parts[4] == "models")
    name = std::string(Cut(Join({parts.begin(), parts.begin() + 6}, "/"), "@").first);
  const std::string collection = BaseName(ParentOf(name));
  if (collection == spec::kCustomJobs || spec::HasTrials(name)) {
    ASSIGN_OR_RETURN(const spec::AnyJob job, tuning::GetBareJob(call.snapshot, name));
    return jobs::AuthorizeOnJob(call.caller, verb, job.common);
  }
  // A series is a part of its run.
  if (collection == "timeSeries") name = resource::ParentNameOf(name);
  ASSIGN_OR_RETURN(std::string owner, store::OwnerOf(call.snapshot, name));
  if (const std::string job = owner.empty() ? JobBehind(call.snapshot, name) : ""; !job.empty())
    owner = spec::OwnerOf(tuning::GetBareJob(call.snapshot, job).value_or(spec::AnyJob()).common);
  return rpc::Authorize(
      call.caller,
      {.allowed = rpc::Allowed::kOwner, .what = Format("{} {}", verb, name), .owner = owner});
}

// A location has one default Tensorboard, so a new one changes the old.
Status MayMakeDefault(const CheckedCall& call, const vertex::Tensorboard& board,
                      std::string_view place) {
  if (!board.is_default()) return OkStatus();
  ASSIGN_OR_RETURN(const resource::Name name, resource::ParseName(place));
  ASSIGN_OR_RETURN(const auto boards,
                   call.snapshot.All<vertex::Tensorboard>(name.Parent() + "/tensorboards"));
  for (const vertex::Tensorboard& other : boards) {
    if (other.is_default())
      RETURN_IF_ERROR(AuthorizeOnResource(call, "replace the default Tensorboard", other.name()));
  }
  return OkStatus();
}

// The SDK's init() does this to an experiment that has no Tensorboard, whoever made it.
bool OnlyGivesTensorboard(vertex::Context stored, vertex::Context wanted) {
  const std::string key = "backing_tensorboard_resource";
  if (stored.schema_title() != spec::kExperimentSchema || stored.metadata().fields().contains(key))
    return false;
  wanted.mutable_metadata()->mutable_fields()->erase(key);
  for (vertex::Context* context : {&stored, &wanted}) {
    context->mutable_metadata();
    context->clear_name();
    context->clear_etag();
    context->clear_create_time();
    context->clear_update_time();
  }
  return google::protobuf::util::MessageDifferencer::Equals(stored, wanted);
}

// `id` may be that of a legacy job.
StatusOr<Strings> JobsWithId(const store::Snapshot& snapshot, const std::string& project,
                             const std::string& id) {
  const std::string top = "projects/" + resource::ProjectNumber(project);
  if (IsDigits(id)) return snapshot.Names(Format("{}/locations/*Jobs/{}", top, id));
  const StatusOr<ml::Job> legacy = snapshot.Get<ml::Job>(Format("{}/jobs/{}", top, id));
  return legacy.ok() ? Strings{legacy->backing_job()} : Strings();
}

}  // namespace

OwnerCheck Owns(std::string verb, std::string field) {
  return [verb = std::move(verb), field = std::move(field)](const CheckedCall& call) -> Status {
    ASSIGN_OR_RETURN(const Strings names, TextsAt(call.request, field));
    for (const std::string& name : names) RETURN_IF_ERROR(AuthorizeOnResource(call, verb, name));
    return OkStatus();
  };
}

OwnerCheck OwnsOrAdds(std::string field) {
  return [owns = Owns("change", std::move(field))](const CheckedCall& call) {
    return UnlessNotFound(owns(call));
  };
}

OwnerCheck OwnsWithAll(Strings collections) {
  return [collections = std::move(collections)](const CheckedCall& call) -> Status {
    ASSIGN_OR_RETURN(const Strings given, TextsAt(call.request, "name"));
    RETURN_IF_ERROR(AuthorizeOnResource(call, "delete", given[0]));
    ASSIGN_OR_RETURN(const std::string name, StoredNameOf(given[0]));
    for (const std::string& collection : collections) {
      ASSIGN_OR_RETURN(const StringMap parts, store::OwnersBelow(call.snapshot, name, collection));
      for (const auto& [part, owner] : parts) {
        RETURN_IF_ERROR(rpc::Authorize(
            call.caller,
            {.allowed = rpc::Allowed::kOwner,
             .what = Format("delete {}, which holds {}", name, part.substr(name.size() + 1)),
             .owner = owner}));
      }
    }
    return OkStatus();
  };
}

Status OwnsParentModel(const CheckedCall& call) {
  const std::string& given =
      RequestOf<vertex::CreateTrainingPipelineRequest>(call).training_pipeline().parent_model();
  const std::string_view model = Cut(given, "@").first;
  // The method says what is wrong with one that is not there.
  if (!resource::ParseName(model).ok()) return OkStatus();
  return UnlessNotFound(AuthorizeOnResource(call, "add a version to", model));
}

Status MayAddBoard(const CheckedCall& call) {
  const auto& request = RequestOf<vertex::CreateTensorboardRequest>(call);
  return MayMakeDefault(call, request.tensorboard(), request.parent());
}

Status MayUpdateBoard(const CheckedCall& call) {
  const vertex::Tensorboard& board =
      RequestOf<vertex::UpdateTensorboardRequest>(call).tensorboard();
  RETURN_IF_ERROR(AuthorizeOnResource(call, "change", board.name()));
  return MayMakeDefault(call, board, board.name());
}

Status OwnsRunsOfNewSeries(const CheckedCall& call) {
  const auto& batch = RequestOf<vertex::BatchCreateTensorboardTimeSeriesRequest>(call);
  std::set<std::string> runs;
  for (const auto& one : batch.requests())
    runs.insert(one.parent().empty() ? batch.parent() : one.parent());
  for (const std::string& run : runs) RETURN_IF_ERROR(AuthorizeOnResource(call, "write to", run));
  return OkStatus();
}

Status MayUpdateContext(const CheckedCall& call) {
  const vertex::Context& wanted = RequestOf<vertex::UpdateContextRequest>(call).context();
  ASSIGN_OR_RETURN(const std::string name, StoredNameOf(wanted.name()));
  const StatusOr<vertex::Context> stored = call.snapshot.Get<vertex::Context>(name);
  if (stored.ok() && OnlyGivesTensorboard(*stored, wanted)) return OkStatus();
  return UnlessNotFound(AuthorizeOnResource(call, "change", name));
}

Status MayAddChildren(const CheckedCall& call) {
  RETURN_IF_ERROR(Owns("move", "child_contexts")(call));
  ASSIGN_OR_RETURN(const std::string name,
                   StoredNameOf(RequestOf<vertex::AddContextChildrenRequest>(call).context()));
  ASSIGN_OR_RETURN(const auto parent, call.snapshot.Get<vertex::Context>(name));
  return parent.schema_title() == spec::kExperimentSchema
             ? OkStatus()
             : AuthorizeOnResource(call, "add to", name);
}

Status OwnsJobsOfEntries(const CheckedCall& call) {
  const auto& request = RequestOf<google::logging::v2::WriteLogEntriesRequest>(call);
  std::set<std::pair<std::string, std::string>> seen;
  for (const auto& entry : request.entries()) {
    const auto& labels = (entry.has_resource() ? entry.resource() : request.resource()).labels();
    const auto id = labels.find("job_id");
    const auto log =
        logs::ParseLogName(entry.log_name().empty() ? request.log_name() : entry.log_name());
    if (id == labels.end() || !log.ok() || call.caller.shell == jobs::RunNameOf(id->second) ||
        !seen.emplace(log->project, id->second).second)
      continue;
    ASSIGN_OR_RETURN(const Strings names, JobsWithId(call.snapshot, log->project, id->second));
    for (const std::string& name : names)
      RETURN_IF_ERROR(UnlessNotFound(AuthorizeOnResource(call, "write to the log of", name)));
  }
  return OkStatus();
}

}  // namespace shunter::server
