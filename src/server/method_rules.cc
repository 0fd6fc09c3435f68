#include "server/method_rules.h"

#include "api/store/owners.h"
#include "base/file.h"
#include "server/owner_checks.h"

namespace shunter::server {
namespace {

struct MethodRule {
  // "Service/Method", in which `*` stands for any text.
  std::string_view methods;
  rpc::Allowed allowed = rpc::Allowed::kAdministrators;
  // Asked of a member who is let in, or may be. It ends in rpc::Authorize().
  OwnerCheck check;
};

// It reads, or makes something new, which becomes the caller's.
MethodRule ForMembers(std::string_view methods, OwnerCheck check = nullptr) {
  return {.methods = methods, .allowed = rpc::Allowed::kMembers, .check = std::move(check)};
}

MethodRule ForOwner(std::string_view methods, OwnerCheck check) {
  return {.methods = methods, .allowed = rpc::Allowed::kOwner, .check = std::move(check)};
}

// Only the method can tell what the request is about, so it calls rpc::Authorize() itself.
MethodRule ForOwnerInMethod(std::string_view methods) { return ForOwner(methods, nullptr); }

MethodRule ForAdministrators(std::string_view methods) { return {.methods = methods}; }

// The first row that matches counts. Owns() takes a verb for the refusal, and the request's field
// that names the resource.
const std::vector<MethodRule>& MethodRules() {
  static const std::vector<MethodRule> kRules = {
      ForMembers("*/Get*"),
      ForMembers("*/List*"),

      ForMembers("JobService/CreateCustomJob"),
      ForMembers("JobService/CreateHyperparameterTuningJob"),
      ForMembers("JobService/CreateNasJob"),
      ForMembers("JobService/CreateJob"),
      ForMembers("JobService/CreateConvertedJob"),
      ForOwnerInMethod("JobService/CancelJob"),
      ForOwner("JobService/Cancel*Job", Owns("cancel", "name")),
      ForOwner("JobService/Delete*Job", Owns("delete", "name")),
      ForOwner("TuningJobs/ExtendSearch", Owns("extend", "name")),

      ForMembers("PipelineService/CreateTrainingPipeline", OwnsParentModel),
      ForMembers("PipelineService/CreatePipelineJob"),
      ForOwner("PipelineService/CancelPipelineJob", Owns("cancel", "name")),
      ForOwner("PipelineService/DeletePipelineJob", Owns("delete", "name")),
      ForOwner("PipelineService/BatchCancelPipelineJobs", Owns("cancel", "names")),
      ForOwner("PipelineService/BatchDeletePipelineJobs", Owns("delete", "names")),
      ForOwner("PipelineService/CancelTrainingPipeline", Owns("cancel", "name")),
      ForOwner("PipelineService/DeleteTrainingPipeline", Owns("delete", "name")),

      // The first two ask who owns a parent model, and all four who may read a model's files.
      ForMembers("ModelService/UploadModel"),
      ForMembers("ModelService/CopyModel"),
      ForMembers("ModelService/ExportModel"),
      ForMembers("JobService/CreateBatchPredictionJob"),
      ForOwner("ModelService/UpdateModel", Owns("change", "model.name")),
      ForOwner("ModelService/MergeVersionAliases", Owns("change", "name")),
      ForOwner("ModelService/DeleteModel*", Owns("delete", "name")),
      ForOwner("ModelService/*ImportModelEvaluation*", Owns("add an evaluation to", "parent")),
      ForMembers("EndpointService/CreateEndpoint"),
      ForOwner("EndpointService/UpdateEndpoint", Owns("change", "endpoint.name")),
      ForOwner("EndpointService/DeleteEndpoint", Owns("delete", "name")),
      ForOwner("EndpointService/*eployModel", Owns("change", "endpoint")),
      ForMembers("PredictionService/*Predict"),

      ForMembers("ScheduleService/CreateSchedule"),
      ForOwner("ScheduleService/UpdateSchedule", Owns("change", "schedule.name")),
      ForOwner("ScheduleService/PauseSchedule", Owns("pause", "name")),
      ForOwner("ScheduleService/ResumeSchedule", Owns("resume", "name")),
      ForOwner("ScheduleService/DeleteSchedule", Owns("delete", "name")),

      // Any member may work in a study, on trials of their own.
      ForMembers("VizierService/CreateStudy"),
      ForMembers("VizierService/LookupStudy"),
      ForMembers("VizierService/CreateTrial"),
      ForMembers("VizierService/SuggestTrials"),
      ForOwner("VizierService/DeleteStudy", OwnsWithAll({"trials"})),
      ForOwner("VizierService/DeleteTrial", Owns("delete", "name")),
      ForOwner("VizierService/CompleteTrial", Owns("complete", "name")),
      ForOwner("VizierService/StopTrial", Owns("stop", "name")),
      ForOwner("VizierService/AddTrialMeasurement", Owns("measure", "trial_name")),
      ForOwner("VizierService/CheckTrialEarlyStoppingState", Owns("stop", "trial_name")),

      // Any member may add experiments to a Tensorboard, and runs to an experiment.
      ForMembers("TensorboardService/Read*"),
      ForMembers("TensorboardService/BatchRead*"),
      ForMembers("TensorboardService/ExportTensorboardTimeSeriesData"),
      ForMembers("TensorboardService/CreateTensorboard", MayAddBoard),
      ForMembers("TensorboardService/CreateTensorboardExperiment"),
      ForMembers("TensorboardService/CreateTensorboardRun"),
      ForMembers("TensorboardService/BatchCreateTensorboardRuns"),
      ForOwner("TensorboardService/UpdateTensorboard", MayUpdateBoard),
      ForOwner("TensorboardService/UpdateTensorboardExperiment",
               Owns("change", "tensorboard_experiment.name")),
      ForOwner("TensorboardService/UpdateTensorboardRun", Owns("change", "tensorboard_run.name")),
      ForOwner("TensorboardService/UpdateTensorboardTimeSeries",
               Owns("change", "tensorboard_time_series.name")),
      ForOwner("TensorboardService/DeleteTensorboard*", OwnsWithAll({"experiments", "runs"})),
      ForOwner("TensorboardService/CreateTensorboardTimeSeries", Owns("write to", "parent")),
      ForOwner("TensorboardService/BatchCreateTensorboardTimeSeries", OwnsRunsOfNewSeries),
      ForOwner("TensorboardService/WriteTensorboardRunData", Owns("write to", "tensorboard_run")),
      ForOwner("TensorboardService/WriteTensorboardExperimentData",
               Owns("write to", "write_run_data_requests.tensorboard_run")),

      // The same goes for a metadata store, and for the experiments in it.
      ForMembers("MetadataService/Query*"),
      ForMembers("MetadataService/Create*"),
      ForOwner("MetadataService/DeleteMetadataStore",
               OwnsWithAll({"artifacts", "executions", "contexts", "metadataSchemas"})),
      ForOwnerInMethod("MetadataService/DeleteArtifact"),
      ForOwnerInMethod("MetadataService/DeleteExecution"),
      ForOwnerInMethod("MetadataService/DeleteContext"),
      ForOwnerInMethod("MetadataService/PurgeArtifacts"),
      ForOwnerInMethod("MetadataService/PurgeExecutions"),
      ForOwnerInMethod("MetadataService/PurgeContexts"),
      ForOwner("MetadataService/UpdateArtifact", OwnsOrAdds("artifact.name")),
      ForOwner("MetadataService/UpdateExecution", OwnsOrAdds("execution.name")),
      ForOwner("MetadataService/UpdateContext", MayUpdateContext),
      ForOwner("MetadataService/AddContextArtifactsAndExecutions", Owns("add to", "context")),
      ForOwner("MetadataService/AddContextChildren", MayAddChildren),
      ForOwner("MetadataService/RemoveContextChildren", Owns("move", "child_contexts")),
      ForOwner("MetadataService/AddExecutionEvents", Owns("add to", "execution")),

      ForMembers("Operations/WaitOperation"),
      ForOwner("Operations/CancelOperation", Owns("cancel", "name")),
      ForOwner("Operations/DeleteOperation", Owns("delete", "name")),

      ForMembers("Projects/TestIamPermissions"),
      ForAdministrators("Projects/SetIamPolicy"),
      ForMembers("IAM/CreateServiceAccount"),
      ForOwnerInMethod("IAM/DeleteServiceAccount"),

      ForMembers("SecretManagerService/CreateSecret"),
      ForOwnerInMethod("SecretManagerService/DeleteSecret"),
      ForOwnerInMethod("SecretManagerService/*SecretVersion"),

      ForMembers("LoggingServiceV2/TailLogEntries"),
      ForMembers("LoggingServiceV2/WriteLogEntries", OwnsJobsOfEntries),
      // A named log holds the entries of all who have written to it.
      ForAdministrators("LoggingServiceV2/DeleteLog"),

      ForAdministrators("PersistentResourceService/*"),
  };
  return kRules;
}

// Null if there is none.
const MethodRule* RuleOf(const std::string& method) {
  const std::string_view name = std::string_view(method).substr(method.rfind('.') + 1);
  const auto found = std::ranges::find_if(
      MethodRules(), [&](const MethodRule& rule) { return MatchesWildcard(name, rule.methods); });
  return found == MethodRules().end() ? nullptr : &*found;
}

Status AdmitCall(store::Store& store, const std::string& method, const MethodRule* rule,
                 const rpc::Caller& caller, const google::protobuf::Message& request) {
  if (rule == nullptr || rule->allowed == rpc::Allowed::kAdministrators)
    return rpc::Authorize(caller, {.what = "call " + BaseName(method)});
  // There is no need to find out whose a thing is for those who may do all.
  if (!rule->check || caller.IsAdministrator()) return OkStatus();
  return store.Read([&](const store::Snapshot& snapshot) {
    return rule->check({.snapshot = snapshot, .caller = caller, .request = request});
  });
}

template <typename Result>
void GuardHandler(
    store::Store* store, const std::string& method,
    std::function<Result(const rpc::Caller&, const google::protobuf::Message&)>& handler) {
  if (!handler) return;
  handler = [store, method, rule = RuleOf(method), inner = handler](
                const rpc::Caller& caller, const google::protobuf::Message& request) -> Result {
    RETURN_IF_ERROR(AdmitCall(*store, method, rule, caller, request));
    const store::ActingFor acting(caller.member);
    return inner(caller, request);
  };
}

}  // namespace

void GuardMethods(store::Store* store, rpc::MethodTable& methods) {
  for (auto& [name, method] : methods.All()) {
    GuardHandler(store, name, method.call);
    GuardHandler(store, name, method.open_feed);
  }
}

const char* NameOf(rpc::Allowed allowed) {
  if (allowed == rpc::Allowed::kMembers) return "members";
  return allowed == rpc::Allowed::kOwner ? "owner" : "administrators";
}

Json DescribeMethodRules(const rpc::MethodTable& methods) {
  Json rules = Json::object();
  for (const auto& [name, method] : methods.All()) {
    const MethodRule* rule = RuleOf(name);
    rules[name] = rule == nullptr ? "undeclared" : NameOf(rule->allowed);
  }
  return rules;
}

}  // namespace shunter::server
