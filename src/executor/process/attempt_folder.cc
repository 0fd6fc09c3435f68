#include "executor/process/attempt_folder.h"

#include "base/json.h"

namespace shunter::executor {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PythonSetup, packages, disposable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Replica, name, hostname, command, environment,
                                                working_folder, python, restart_limit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Mount, bucket, command, environment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Gang, replicas, files, mounts, host_network,
                                                upstream_proxy, log_folder, rescue_folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AttemptPlan, gang, isolation, buckets_folder,
                                                environments_folder, service_socket)

std::string SerializeAttemptPlan(const AttemptPlan& plan) { return DumpJson(plan); }

StatusOr<AttemptPlan> ParseAttemptPlan(std::string_view text) {
  return ParseJsonAs<AttemptPlan>(text);
}

}  // namespace shunter::executor
