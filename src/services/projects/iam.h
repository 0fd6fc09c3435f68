#pragma once

#include <functional>
#include <string>

#include "api/rpc/method_table.h"
#include "api/rpc/rest_gateway.h"
#include "api/store/store.h"
#include "services/projects/projects.h"

// Service accounts and projects' IAM policies, which launchers such as XManager set up before they
// submit. They are records only: no role grants or denies anything.
namespace shunter::projects {

// It is given the email of an account that is being deleted. If it fails, the account stays.
using KeyRevoker = std::function<Status(const rpc::Caller&, const std::string&)>;

void AddServiceAccountMethods(store::Store* store, Projects* projects, KeyRevoker revoke_keys,
                              rpc::MethodTable& methods);
void AddPolicyMethods(store::Store* store, Projects* projects, rpc::MethodTable& methods);
// Resource Manager's v1, which gcloud and googleapiclient call, has no .proto file.
void AddVersion1PolicyRoutes(rpc::RestGateway& rest);

}  // namespace shunter::projects
