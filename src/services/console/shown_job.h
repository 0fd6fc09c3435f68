#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "api/spec/job_shape.h"
#include "base/json.h"
#include "google/cloud/aiplatform/v1/custom_job.pb.h"
#include "services/console/parts.h"

namespace shunter::console {

// Of a job of any kind: its name, state, times and labels, with its trials' spec as `job_spec`.
using ShownJob = vertex::CustomJob;

// By its stored name, or by its id in any project.
StatusOr<ShownJob> FindJob(const Parts& parts, const std::string& reference);
// Visits the jobs from the position `from` in the store on, each with its position, in no order.
Status ForEachJob(const store::Snapshot& snapshot, int64_t from,
                  const std::function<void(const ShownJob&, int64_t)>& visit);
// `kind` is the job's KindOf().
StatusOr<ShownJob> JobAt(const store::Snapshot& snapshot, std::string_view kind, int64_t position);

// "custom", "trial", "task", "tuning" or "nas".
std::string_view KindOf(const ShownJob& job);
// 0 for one that is not set.
int64_t MillisecondsOf(const google::protobuf::Timestamp& time);
// Adds the project's id and the region of the resource `name`.
void AddPlace(const Parts& parts, const std::string& name, Json& object);
// What a row of the list and the head of the job's page show.
Json SummaryOf(const Parts& parts, const ShownJob& job);

}  // namespace shunter::console
