#pragma once

#include <functional>
#include <string>

#include "api/rpc/method_table.h"
#include "api/store/store.h"

namespace shunter::projects {

struct SecretParts {
  store::Store* store = nullptr;
  // The values are files here, since a database keeps deleted rows and goes into backups.
  std::string values_folder;
  // If the caller is a job, keeps the value out of its logs from now on.
  std::function<Status(const rpc::Caller&, std::string_view value)> mask;
};

// Google's Secret Manager. All members see that a secret exists; only its maker and administrators
// read or change it.
void AddSecretMethods(SecretParts parts, rpc::MethodTable& methods);

}  // namespace shunter::projects
