#pragma once

#include "services/tasks/launcher_call.h"

// Google's components for the registry and for batch prediction.
namespace shunter::tasks {

Status StartUpload(const LauncherCall& call, const AlsoStore& also);
Status StartGetModel(const LauncherCall& call, const AlsoStore& also);
// For the child of either.
StatusOr<Json> ModelOutput(const Parts& parts, const std::string& child);

Status StartDeleteModel(const LauncherCall& call, const AlsoStore& also);

Status StartExport(const LauncherCall& call, const AlsoStore& also);
StatusOr<Json> ExportOutput(const Parts& parts, const std::string& child);

Status StartBatchPrediction(const LauncherCall& call, const AlsoStore& also);
StatusOr<Json> BatchPredictionOutput(const Parts& parts, const std::string& child);

}  // namespace shunter::tasks
