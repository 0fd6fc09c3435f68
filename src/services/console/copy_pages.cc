// Copies of jobs. The page submits them itself, so a copy has the rights and the software of
// whoever is signed in, and nothing of the first job's submitter.

#include <set>

#include "api/resource/names.h"
#include "api/spec/attached_job.h"
#include "api/spec/check_rental.h"
#include "api/spec/export.h"
#include "api/spec/job_file.h"
#include "api/spec/owners.h"
#include "api/spec/passed_variables.h"
#include "api/spec/rerun.h"
#include "api/spec/study_shape.h"
#include "node/code_snapshot.h"
#include "services/console/pages.h"
#include "services/console/shown_job.h"
#include "services/studies/study_state.h"
#include "services/tuning/records.h"

namespace shunter::console {
namespace {

// The names of the variables whose values are not stored with the job.
std::set<std::string> CredentialsOf(spec::AnyJob job) {
  std::set<std::string> names;
  for (const vertex::CustomJobSpec* stage : job.Specs()) {
    for (const vertex::WorkerPoolSpec& pool : stage->worker_pool_specs()) {
      for (const vertex::EnvVar& variable : spec::EnvOf(pool)) {
        if (spec::RefersToSecret(variable)) names.insert(variable.name());
      }
    }
  }
  return names;
}

StatusOr<vertex::Trial> TrialNamed(const vertex::StudySpec& study,
                                   const std::vector<vertex::Trial>& trials,
                                   const std::string& choice) {
  if (choice != "best") {
    const auto trial = std::ranges::find(trials, choice, &vertex::Trial::id);
    if (trial == trials.end()) return NotFound("The job has no trial {}.", Quoted(choice));
    return *trial;
  }
  const std::vector<size_t> best = spec::OptimalOf(study, trials);
  if (best.empty()) return FailedPrecondition("The search has no best trial yet.");
  if (best.size() > 1 && spec::ProblemOf(study).objective_count > 1) {
    return FailedPrecondition(
        "The search has several objectives, and {} are best in some way. Open the job of one, and "
        "press Retry there.",
        Counted(std::ssize(best), "trial"));
  }
  return trials[best.front()];
}

StatusOr<spec::AnyJob> JobOfTrial(const store::Snapshot& snapshot, const spec::AnyJob& search,
                                  const std::string& choice, Strings& notes) {
  const std::string& name = search.common.name();
  if (!search.tuning) return InvalidArgument("Only tuning and NAS jobs have trials.");
  const vertex::StudySpec study = search.AsTuningJob().study_spec();
  ASSIGN_OR_RETURN(const auto trials, snapshot.All<vertex::Trial>(studies::TrialsOf(name)));
  ASSIGN_OR_RETURN(const vertex::Trial trial, TrialNamed(study, trials, choice));
  StatusOr<spec::AnyJob> job = tuning::GetBareJob(snapshot, trial.custom_job());
  if (absl::IsNotFound(job.status()))
    return NotFound("The custom job of trial {} has been deleted.", trial.id());
  RETURN_IF_ERROR(job.status());
  spec::MarkAsTrialOf(name, study, *job);
  notes.push_back(Format("It has the values of trial {}.", trial.id()));
  return job;
}

StatusOr<spec::AnyJob> JobToCopy(const store::Snapshot& snapshot, const std::string& name,
                                 const std::string& trial, Strings& notes) {
  ASSIGN_OR_RETURN(spec::AnyJob job, tuning::GetBareJob(snapshot, name));
  if (!trial.empty()) return JobOfTrial(snapshot, job, trial, notes);
  if (job.nas) {
    ASSIGN_OR_RETURN(*job.nas->mutable_nas_job_spec()->mutable_search_space_spec(),
                     tuning::GetSpace(snapshot, name));
  }
  return job;
}

// The service neither snapshots a user's folder nor asks git about it, as the command line does.
void NoteWhichCode(spec::AnyJob& job, Strings& notes) {
  const auto& pools = job.common.job_spec().worker_pool_specs();
  if (pools.empty()) return;
  const std::string folder = spec::VariableOf(pools[0], spec::kWorkingFolderVariable);
  if (!folder.starts_with('/')) return;
  if (spec::VariableOf(pools[0], node::kSnapshotVariable).empty()) {
    spec::ForgetRevision(job);
    notes.push_back(Format("It runs the code that is in {} now.", folder));
  } else {
    notes.emplace_back("It runs the code as it was when the search was submitted.");
  }
}

void NoteWhichOutput(const ShownJob& first, const spec::AnyJob& copy, Strings& notes) {
  const std::string& output = spec::OutputOf(copy.common.job_spec());
  if (output.empty()) return;
  const bool is_shared = output == spec::OutputOf(first.job_spec());
  notes.push_back(Format("It writes to {}, {}.", output,
                         is_shared ? "where the first job's files are" : "which is new"));
}

// The same test as the command line's: only members' jobs are confined.
std::string DangerOfCopy(const rpc::Caller& caller, const ShownJob& job) {
  const std::string owner = spec::OwnerOf(job);
  if (!caller.member.empty() || owner.empty()) return "";
  return Format(
      "The job is {}'s, and its code would run as the service's own user, with no isolation.",
      owner);
}

}  // namespace

StatusOr<Json> DraftCopy(const Parts& parts, const rpc::Caller& caller, const StringMap& query) {
  ASSIGN_OR_RETURN(const ShownJob shown, FindJob(parts, Lookup(query, "job")));
  Strings notes;
  ASSIGN_OR_RETURN(spec::AnyJob job, parts.store->ReadFor([&](const store::Snapshot& snapshot) {
    return JobToCopy(snapshot, shown.name(), Lookup(query, "trial"), notes);
  }));
  const ShownJob first = job.common;
  (query.contains("resume") ? spec::CarryOn : spec::StartAfresh)(job);
  job.common.mutable_labels()->erase(std::string(spec::kAttachLabel));
  // Without its name a search is exported with no seed, and so tries other values.
  job.common.clear_name();
  NoteWhichCode(job, notes);
  NoteWhichOutput(first, job, notes);
  return Json{{"text", spec::ToYaml(spec::Exported(job)) + "\n"},
              {"parent", resource::ParentNameOf(first.name())},
              {"hasEnded", spec::HasEnded(first.state())},
              {"credentials", CredentialsOf(job)},
              {"notes", notes},
              {"danger", DangerOfCopy(caller, first)}};
}

Json CheckDraft(const Parts& parts, const Json& body) {
  spec::JobDraft draft = spec::ReadJobFile(JsonString(body, "text"), {});
  spec::Complete(draft, "copy", *parts.machine_table);
  spec::CheckRental(spec::Destination::kUnknown, draft);
  Json report = {{"messages", Json::array()}, {"credentials", CredentialsOf(draft.job)}};
  for (const spec::Diagnostic& diagnostic : draft.diagnostics) {
    report["messages"].push_back({{"severity", spec::SeverityName(diagnostic.severity)},
                                  {"line", diagnostic.line},
                                  {"text", diagnostic.message}});
  }
  if (!spec::HasErrors(draft.diagnostics)) {
    draft.job.common.clear_name();
    report["request"] = {{"collection", draft.job.Collection()},
                         {"job", spec::Exported(draft.job)}};
  }
  return report;
}

}  // namespace shunter::console
