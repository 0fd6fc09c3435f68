#include "server/backup_hold.h"

#include "api/store/database_file.h"
#include "base/file.h"
#include "base/secrets.h"
#include "server/stored_secrets.h"

namespace shunter::server {
namespace {

// A URL gets a password only if it is the URL that the job had.
void AddSecrets(const StringMap& secrets, jobs::HostEnvironment& environment) {
  for (const auto& [name, value] : secrets) {
    const std::string stored = environment.contains(name) ? environment.at(name) : "";
    if (stored == WithoutSecrets(name, value)) environment[name] = value;
  }
}

// The original state folder, whose trusted roots a job names, may be gone.
void UseOwnTrustBundle(const StateFolder& state, jobs::HostEnvironment& environment) {
  std::string& bundle = environment[auth::kTrustBundleVariable];
  const std::string own = Format("{}/{}", state.Shells(), BaseName(bundle));
  if (!bundle.empty() && Exists(own)) bundle = own;
}

}  // namespace

std::string BackupMark(const StateFolder& state) { return state.Path() + "/held"; }

bool IsBackup(const StateFolder& state) {
  // A service makes its folder of attempts before its store, and a backup copies neither that
  // folder nor the token.
  return Exists(BackupMark(state)) ||
         (Exists(state.Database()) && !Exists(state.Token()) && !Exists(state.Attempts()));
}

Status HoldJobs(const StateFolder& state) {
  ASSIGN_OR_RETURN(const int64_t position, store::LastPosition(state.Database()));
  return ReplaceFile(BackupMark(state), std::to_string(position), Durability::kSurvivesPowerLoss);
}

StatusOr<int64_t> LastHeldPosition(const StateFolder& state) {
  const auto marked = [&] { return ParseInt(ReadFile(BackupMark(state)).value_or("")); };
  if (!marked()) {
    // Earlier versions copied the clients' files, which hold the original service's tokens.
    for (const std::string& name : ListFolder(state.Shells()).value_or(Strings())) {
      if (!auth::IsTrustBundle(name)) RETURN_IF_ERROR(RemoveTree(state.Shells() + "/" + name));
    }
    RETURN_IF_ERROR(HoldJobs(state));
  }
  return marked().value_or(INT64_MAX - 1);
}

Status ReleaseJobs(const StateFolder& state, const StringMap& environment) {
  ASSIGN_OR_RETURN(const Fd lock, TryLock(state.ServiceLock()));
  RETURN_IF_ERROR(LastHeldPosition(state).status());
  ASSIGN_OR_RETURN(const auto store, store::Store::Open(state.Database()));
  StringMap variables = auth::MachineVariables(environment);
  const StringMap secrets = TakeSecrets(variables);
  RETURN_IF_ERROR(EditEnvironments(*store, [&](const auto& job, jobs::HostEnvironment& stored) {
    UseOwnTrustBundle(state, stored);
    if (!GetsOwnersSecrets(job)) return OkStatus();
    AddSecrets(secrets, stored);
    const jobs::JobSecrets kept(state);
    // A job that was submitted to the backup has its own.
    RETURN_IF_ERROR(kept.Restore(job, stored));
    return kept.Keep(job, stored);
  }));
  // Without this folder it would be taken for an earlier version's backup.
  RETURN_IF_ERROR(MakeFolders(state.Attempts()));
  RETURN_IF_ERROR(RemoveTree(BackupMark(state)));
  return SyncFolder(state.Path());
}

}  // namespace shunter::server
