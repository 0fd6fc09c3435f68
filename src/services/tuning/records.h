#pragma once

#include <string>

#include "api/operations/kind.h"
#include "api/spec/any_job.h"

// How tuning and NAS jobs are stored. A job is written again whenever a trial changes, so its
// trials and a NAS job's space, which are large, lie apart from it, below its name.
namespace shunter::tuning {

// A job of any kind, by its stored name, without those.
StatusOr<spec::AnyJob> GetBareJob(const store::Snapshot& snapshot, const std::string& name);
Status PutBareJob(store::Transaction& transaction, const spec::AnyJob& job);

StatusOr<std::string> GetSpace(const store::Snapshot& snapshot, const std::string& job_name);
Status PutSpace(store::Transaction& transaction, const std::string& job_name,
                const std::string& space);

// The owner of the second stage's study state.
std::string SecondStageOf(const std::string& job_name);
// The collections of what a NAS job copied from earlier ones: the trials that it resumes from, and
// those that it is to retrain.
std::string InheritedTrialsOf(const std::string& job_name);
std::string ListedTrialsOf(const std::string& job_name);

const operations::Kind& TuningJobs();
const operations::Kind& NasJobs();
// A job of any kind, as the API gives it.
StatusOr<spec::AnyJob> GetWholeJob(const store::Snapshot& snapshot, const std::string& name);

}  // namespace shunter::tuning
