#pragma once

#include <string>
#include <vector>

#include "api/spec/any_job.h"
#include "api/store/store.h"
#include "proto/ml_engine.pb.h"
#include "proto/records.pb.h"

// `resumePreviousJobId`. The new job begins as a copy of the earlier search, and is that search
// extended by its own maxTrials. So trial ids go on counting, and the earlier job may be deleted.
namespace shunter::legacy {

struct EarlierSearch {
  std::vector<vertex::Trial> trials;
  StudyRun run;
};

// Reads the tuning job `earlier_name`, gives `job` what `asked` left out of that one's study, and
// makes room in it for the earlier trials.
StatusOr<EarlierSearch> GoOnFrom(const store::Snapshot& snapshot, const std::string& earlier_name,
                                 const ml::HyperparameterSpec& asked, spec::AnyJob& job);

// In the commit that stores the new tuning job.
Status PutEarlierTrials(store::Transaction& transaction, const std::string& job_name,
                        const EarlierSearch& earlier);

}  // namespace shunter::legacy
