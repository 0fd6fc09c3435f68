#include "api/rpc/method_table.h"

namespace shunter::rpc {

Status Authorize(const Caller& caller, const Act& act) {
  if (caller.IsAdministrator() || act.allowed == Allowed::kMembers) return OkStatus();
  if (act.allowed == Allowed::kAdministrators)
    return PermissionDenied("{} may not {}: only an administrator may.", caller.member, act.what);
  if (act.owner == caller.member) return OkStatus();
  return PermissionDenied("{} may not {}: it belongs to {}. Ask its owner or an administrator.",
                          caller.member, act.what,
                          act.owner.empty() ? "the service's own user" : act.owner);
}

}  // namespace shunter::rpc
