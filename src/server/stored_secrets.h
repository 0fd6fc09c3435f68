#pragma once

#include "api/auth/shell_secrets.h"
#include "api/store/store.h"
#include "base/state_folder.h"
#include "services/jobs/job_secrets.h"

// The credentials of shells in a state folder as a whole. Earlier versions stored them in run
// records and in the records of shells.
namespace shunter::server {

using EnvironmentEdit = std::function<Status(const vertex::CustomJob&, jobs::HostEnvironment&)>;
// Calls `edit` for the stored environment of every job and search that has one, and stores what it
// leaves there, without credentials. Damaged records are passed over.
Status EditEnvironments(store::Store& store, const EnvironmentEdit& edit);

// Whether the job is live and the owner's, and so is given the credentials of the owner's shell.
bool GetsOwnersSecrets(const vertex::CustomJob& job);

// False until RemoveStaleSecrets() has been through the folder.
bool IsFreeOfOldSecrets(const StateFolder& state);

// Removes the credentials that no live job needs, and moves those that an earlier version stored
// to where they now belong. It comes before the service takes requests.
Status RemoveStaleSecrets(const StateFolder& state, store::Store& store,
                          auth::ShellSecrets& shells);

// Leaves no credential in a copy of a store, or in the free pages of its file.
Status RemoveSecretsFromCopy(const std::string& database);

}  // namespace shunter::server
