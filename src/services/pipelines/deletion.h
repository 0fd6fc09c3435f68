#pragma once

#include <functional>
#include <vector>

#include "services/pipelines/parts.h"
#include "services/pipelines/run_events.h"

namespace shunter::pipelines {

// Makes an operation's response from the bare jobs that are deleted.
using DeletionResponse =
    std::function<rpc::MethodTable::MessagePointer(const std::vector<vertex::PipelineJob>&)>;

// Deletes pipeline jobs of one location, or none of them unless all have ended. With each go its
// tasks' custom and tuning jobs, and their logs. What it made stays: files, metadata, models and
// predictions.
StatusOr<google::longrunning::Operation> DeleteRuns(const Parts& parts, const RunEvents& events,
                                                    const Strings& names,
                                                    const DeletionResponse& respond);

}  // namespace shunter::pipelines
