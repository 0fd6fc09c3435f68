#pragma once

#include "api/auth/client_setup.h"
#include "base/status.h"

// The folder that CLOUDSDK_CONFIG names, which gives gcloud a project, a region and an account.
namespace shunter::auth {

// The files of a new folder, by path. Some are not text, and none holds a secret.
StatusOr<StringMap> GcloudFiles(const ClientSetup& setup);

// Adds to the folder the defaults that it lacks. It does so once, so what the user has set or unset
// with `gcloud config` stays.
Status PrepareGcloudFolder(const ClientSetup& setup);

}  // namespace shunter::auth
