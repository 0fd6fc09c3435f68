#include "api/spec/job_file.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/spec/check_job.h"
#include "api/spec/legacy_job.h"
#include "api/spec/nas_shape.h"
#include "api/spec/other_kinds.h"
#include "api/spec/parameter_references.h"
#include "api/spec/placeholders.h"

namespace shunter::spec {
namespace {

Node Wrapped(Node node, std::string key) {
  node.key = std::move(key);
  const int line = node.line;
  return {.kind = Node::Kind::kMap, .children = {std::move(node)}, .line = line};
}

std::optional<Diagnostic> WhyNotHandled(const Node& root) {
  if (root.kind == Node::Kind::kNull || root.kind == Node::Kind::kScalar) {
    return Diagnostic{
        .message = Format("this file {}. A job file has workerPoolSpecs, jobSpec or studySpec.",
                          root.kind == Node::Kind::kNull ? "is empty" : "holds only text"),
        .line = std::max(root.line, 1)};
  }
  return std::nullopt;
}

// Decided by the fields that each shape can have, so that one misspelling does not change it.
bool IsWholeJob(const Node& root) {
  if (root.Find("jobSpec") != nullptr) return true;
  if (root.Find("workerPoolSpecs") != nullptr) return false;
  return std::ranges::any_of(root.children, [](const Node& entry) {
    return Nearest(entry.key, {"jobSpec", "displayName"}).has_value();
  });
}

bool IsTuningJob(const Node& root) {
  if (root.Find("studySpec") != nullptr || root.Find("trialJobSpec") != nullptr) return true;
  // A custom job's file may keep an anchor under any other name.
  if (root.Find("workerPoolSpecs") != nullptr || root.Find("jobSpec") != nullptr) return false;
  return std::ranges::any_of(root.children, [](const Node& entry) {
    const std::optional<std::string> nearest =
        Nearest(entry.key, {"studySpec", "trialJobSpec", "maxTrialCount", "jobSpec"});
    return nearest && *nearest != "jobSpec";
  });
}

bool IsNasJob(const Node& root) {
  if (root.Find("nasJobSpec") != nullptr) return true;
  if (root.Find("workerPoolSpecs") != nullptr || root.Find("jobSpec") != nullptr) return false;
  return std::ranges::any_of(root.children, [](const Node& entry) {
    return Nearest(entry.key, {"nasJobSpec", "jobSpec", "trialJobSpec"}) == "nasJobSpec";
  });
}

// Moves a name and labels that stand beside workerPoolSpecs, as SDK users write them, to a map of
// their own.
Node TakeJobFields(Node& spec) {
  Node job{.kind = Node::Kind::kMap, .line = spec.line};
  std::erase_if(spec.children, [&](const Node& entry) {
    const bool of_job = resource::FindField(vertex::CustomJob::descriptor(), entry.key) != nullptr;
    if (of_job) job.children.push_back(entry);
    return of_job;
  });
  return job;
}

// `--set` paths work on any shape of file, with or without `jobSpec.` in front.
std::string PathInFile(std::string_view assignment, bool tuning, bool whole_job) {
  if (!ConsumePrefix(assignment, "jobSpec.")) ConsumePrefix(assignment, "job_spec.");
  const std::string_view first = assignment.substr(0, assignment.find_first_of(".[="));
  if (tuning) {
    const bool of_spec = resource::FindField(vertex::CustomJobSpec::descriptor(), first) != nullptr;
    return Format("{}{}", of_spec ? "trialJobSpec." : "", assignment);
  }
  const bool of_job = resource::FindField(vertex::CustomJob::descriptor(), first) != nullptr;
  return Format("{}{}", whole_job && !of_job ? "jobSpec." : "", assignment);
}

// In a NAS job a path may begin at any message on the way to the search's pools.
void ReadNasJob(Node root, const Strings& assignments, JobDraft& draft) {
  for (const std::string& assignment : assignments) {
    const std::string first = assignment.substr(0, assignment.find_first_of(".[="));
    const google::protobuf::Descriptor* type = vertex::NasJob::descriptor();
    std::string prefix;
    for (const std::string& step : Split(kSearchSpecField, '.')) {
      if (resource::FindField(type, first) != nullptr) break;
      type = resource::FindField(type, step)->message_type();
      prefix += step + ".";
    }
    const Status assigned = Assign(root, prefix + assignment);
    if (!assigned.ok()) draft.diagnostics.push_back({.message = MessageOf(assigned)});
  }
  vertex::NasJob job;
  ReadMessage(root, "", job, draft.provenance, draft.diagnostics);
  draft.job = AnyJob::Of(std::move(job));
  draft.spec_field = draft.job.SpecField();
}

// gcloud takes these as flags, and has the same defaults.
void FillCounts(vertex::HyperparameterTuningJob& job, const Provenance& provenance,
                const Site& top) {
  if (job.max_trial_count() == 0 && !provenance.lines.contains("maxTrialCount")) {
    job.set_max_trial_count(std::max(job.parallel_trial_count(), 1));
    top.Field("maxTrialCount")
        .Note("is not given, so it is {}; --trials sets it.", job.max_trial_count());
  }
  if (job.parallel_trial_count() == 0 && !provenance.lines.contains("parallelTrialCount")) {
    job.set_parallel_trial_count(1);
    top.Field("parallelTrialCount").Note("is not given, so it is 1; --parallel sets it.");
  }
}

void FillDefaults(JobDraft& draft, const std::string& default_name, const Site& top) {
  if (draft.job.tuning && !draft.job.nas) FillCounts(*draft.job.tuning, draft.provenance, top);
  if (draft.job.common.display_name().empty()) {
    draft.job.common.set_display_name(default_name);
    top.Field("displayName")
        .Note("is not given, so the job is named {}; --name sets it.", Quoted(default_name));
  }
  auto& pools = *draft.job.common.mutable_job_spec()->mutable_worker_pool_specs();
  for (int i = 0; i < pools.size(); ++i) {
    const Site pool = top.Field(draft.spec_field).Field("workerPoolSpecs").Item(i);
    const Site count = pool.Field("replicaCount");
    if (i == 0 && pools[i].replica_count() == 0 && !draft.provenance.lines.contains(count.Path())) {
      pools[i].set_replica_count(1);
      count.Note("is not given, so it is 1.");
    }
    const Site image = pool.Field("containerSpec").Field("imageUri");
    if (pools[i].has_container_spec() && pools[i].container_spec().image_uri().empty()) {
      pools[i].mutable_container_spec()->set_image_uri(std::string(kHostImage));
      image.Note("is not given, so it is \"host\"; Vertex needs a real image, which --image sets.");
    }
  }
}

bool LeavesOutCode(const vertex::WorkerPoolSpec& pool) {
  return pool.has_python_package_spec() && pool.python_package_spec().package_uris().empty() &&
         pool.python_package_spec().python_module().empty();
}

void ExcuseMissingCode(const JobDraft& draft, const Site& top, Diagnostics& found) {
  const auto& pools = draft.job.common.job_spec().worker_pool_specs();
  for (int i = 0; i < pools.size(); ++i) {
    if (!LeavesOutCode(pools[i])) continue;
    const Site package =
        top.Field(draft.spec_field).Field("workerPoolSpecs").Item(i).Field("pythonPackageSpec");
    std::erase_if(found, [&](const Diagnostic& diagnostic) {
      return diagnostic.path == package.Field("packageUris").Path() ||
             diagnostic.path == package.Field("pythonModule").Path();
    });
    package.Note("names no code, so the job runs only as `shunter run CODE --config FILE`.");
  }
}

bool FollowsFromUnreadable(const Diagnostic& diagnostic, const Provenance& provenance) {
  // An accelerator's type and count are judged together, so either can cause an error in the other.
  // So are the values of a parameter.
  const bool judged_together =
      Contains(diagnostic.path, ".accelerator") || Contains(diagnostic.path, "ValueSpec.");
  return std::ranges::any_of(provenance.unreadable, [&](const std::string& path) {
    return IsWithin(diagnostic.path, path) ||
           (diagnostic.path == ParentPath(path) && !provenance.lines.contains(diagnostic.path)) ||
           (judged_together && (Contains(path, ".accelerator") || Contains(path, "ValueSpec.")) &&
            ParentPath(path) == ParentPath(diagnostic.path));
  });
}

}  // namespace

JobDraft ReadJobFile(std::string_view bytes, const Strings& assignments) {
  Diagnostics diagnostics;
  std::optional<Node> document = ParseDocument(bytes, diagnostics);
  JobDraft draft =
      document ? ReadJobDocument(*std::move(document), assignments) : JobDraft{.is_job = false};
  draft.diagnostics.insert(draft.diagnostics.begin(), diagnostics.begin(), diagnostics.end());
  return draft;
}

JobDraft ReadJobDocument(Node root, const Strings& assignments) {
  JobDraft draft{.is_job = false};
  if (root.kind == Node::Kind::kList) root = Wrapped(std::move(root), "workerPoolSpecs");
  for (const std::string_view wrapper :
       {"customJob", "hyperparameterTuningJob", "nasJob", "trainingPipeline"}) {
    if (const Node* inner = root.Find(wrapper)) root = Node(*inner);
  }
  if (std::optional<Diagnostic> refusal = WhyNotHandled(root)) {
    draft.diagnostics.push_back(*std::move(refusal));
    return draft;
  }

  draft.is_job = true;
  if (IsNasJob(root)) {
    ReadNasJob(std::move(root), assignments, draft);
    return draft;
  }
  if (const bool pipeline = IsPipelineFile(root); pipeline || IsLegacyFile(root)) {
    (pipeline ? ReadPipelineFile : ReadLegacyFile)(std::move(root), assignments, draft);
    return draft;
  }
  const bool tuning = IsTuningJob(root);
  const bool whole_job = IsWholeJob(root);
  for (const std::string& assignment : assignments) {
    const Status assigned = Assign(root, PathInFile(assignment, tuning, whole_job));
    if (!assigned.ok()) draft.diagnostics.push_back({.message = MessageOf(assigned)});
  }
  if (tuning) {
    vertex::HyperparameterTuningJob job;
    ReadMessage(root, "", job, draft.provenance, draft.diagnostics);
    draft.job = AnyJob::Of(std::move(job));
    draft.spec_field = draft.job.SpecField();
    return draft;
  }
  ReadMessage(whole_job ? root : TakeJobFields(root), "", draft.job.common, draft.provenance,
              draft.diagnostics);
  if (!whole_job) {
    ReadMessage(root, "jobSpec", *draft.job.common.mutable_job_spec(), draft.provenance,
                draft.diagnostics);
  }
  return draft;
}

void AddLocated(Diagnostics found, JobDraft& draft) {
  std::set<std::string> said;
  for (Diagnostic& diagnostic : found) {
    diagnostic = Restated(std::move(diagnostic), draft.origins);
    // The pools of a legacy job all come from the same fields.
    if (FollowsFromUnreadable(diagnostic, draft.provenance) ||
        !said.insert(diagnostic.message).second)
      continue;
    diagnostic.line = draft.provenance.LineOf(diagnostic.path);
    draft.diagnostics.push_back(std::move(diagnostic));
  }
}

bool LacksCode(const AnyJob& job) {
  return std::ranges::any_of(job.common.job_spec().worker_pool_specs(), LeavesOutCode);
}

void Complete(JobDraft& draft, const std::string& default_name, const MachineTable& machines) {
  if (!draft.is_job) return;
  Diagnostics found;
  const Site top(&found, "");
  FillDefaults(draft, default_name, top);
  std::ranges::move(CheckJob(draft.job, machines, draft.spec_field), std::back_inserter(found));
  std::ranges::move(FindPlaceholders(draft.job, draft.spec_field), std::back_inserter(found));
  std::ranges::move(FindMistypedReferences(draft.job, draft.spec_field), std::back_inserter(found));
  ExcuseMissingCode(draft, top, found);
  // The service takes the parameters that are left out from the job that is resumed.
  if (!PreviousJobIdOf(draft).empty() && draft.job.tuning &&
      draft.job.tuning->study_spec().parameters().empty())
    std::erase_if(found, [](const Diagnostic& one) { return one.path == "studySpec.parameters"; });
  AddLocated(std::move(found), draft);
  std::ranges::stable_sort(draft.diagnostics, {}, &Diagnostic::line);
}

}  // namespace shunter::spec
