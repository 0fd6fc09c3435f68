#include "node/keeper/attempt_plan.h"

#include "base/file.h"
#include "node/gang_json.h"

namespace shunter::node {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AttemptPlan, gang, isolation, buckets_folder,
                                                environments_folder, service_socket)

std::string SerializeAttemptPlan(const AttemptPlan& plan) { return DumpJson(plan); }

StatusOr<AttemptPlan> ReadAttemptPlan(const std::string& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  return ParseJsonAs<AttemptPlan>(text);
}

}  // namespace shunter::node
