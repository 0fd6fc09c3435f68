#pragma once

#include "services/tasks/launcher_call.h"

// Google's components for endpoints.
namespace shunter::tasks {

Status StartCreateEndpoint(const LauncherCall& call, const AlsoStore& also);
StatusOr<Json> EndpointOutput(const Parts& parts, const std::string& child);

Status StartDeploy(const LauncherCall& call, const AlsoStore& also);
Status StartUndeploy(const LauncherCall& call, const AlsoStore& also);
Status StartDeleteEndpoint(const LauncherCall& call, const AlsoStore& also);

}  // namespace shunter::tasks
