#pragma once

#include <string_view>

#include "api/rpc/method_table.h"
#include "api/spec/owners.h"
#include "services/storage/buckets.h"

namespace shunter::jobs {

// Asks rpc::Authorize() whether `caller` may `verb` a job of any kind.
Status AuthorizeOnJob(const rpc::Caller& caller, std::string_view verb,
                      const vertex::CustomJob& job);

// The same for what the service itself reads or writes for a new job of `member`: the buckets of
// its packages and output, and its experiment's run.
Status AuthorizeWhatJobNames(const std::string& member, const vertex::CustomJobSpec& job_spec,
                             const storage::Buckets& buckets);

}  // namespace shunter::jobs
