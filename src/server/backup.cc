#include "server/backup.h"

#include <algorithm>
#include <filesystem>

#include "api/auth/shell.h"
#include "api/store/database_file.h"
#include "base/file.h"
#include "base/process.h"
#include "server/backup_hold.h"
#include "server/draft_folder.h"
#include "server/stored_secrets.h"
#include "server/tree_copy.h"
#include "services/jobs/roster.h"

namespace shunter::server {
namespace {

namespace fs = std::filesystem;

bool IsWithin(const std::string& path, const std::string& folder) {
  std::error_code error;
  return (fs::weakly_canonical(path, error) / "")
      .string()
      .starts_with((fs::weakly_canonical(folder, error) / "").string());
}

Status CheckDestination(const StateFolder& state, const std::string& destination) {
  if (!Exists(state.Database()))
    return FailedPrecondition("{} is not a state folder: it has no shunter.db.", state.Path());
  for (const std::string& own : {state.Path(), state.Shared()}) {
    if (IsWithin(destination, own))
      return InvalidArgument("{} is inside {}. Name a folder elsewhere.", destination, own);
  }
  if (!IsFolder(state.Shared()))
    return FailedPrecondition("The shared folder {} is not there. Is it mounted?", state.Shared());
  const StatusOr<Strings> there = ListFolder(destination);
  if (Exists(destination) && (!there.ok() || !there->empty()))
    return InvalidArgument("{} is already there. Name a new folder, or an empty one.", destination);
  return OkStatus();
}

class Backup {
 public:
  // `to` is not made in a dry run.
  Backup(const StateFolder* state, const BackupOptions* options, const std::string& to)
      : state_(state), options_(options), to_(to) {}

  // Attempts and the records of shells stay behind, since they hold credentials. So does the token:
  // by it a service knows its containers and pods, and a copy would clear the original's away.
  StatusOr<BackupReport> Run() {
    // The store comes first, so that every job in it finds its log and its output.
    RETURN_IF_ERROR(CopyStore());
    RETURN_IF_ERROR(CopySmallFile(state_->Certificates(), to_.Certificates()));
    RETURN_IF_ERROR(CopySmallFile(state_->Executor(), to_.Executor()));
    for (const std::string& name : ListFolder(state_->Shells()).value_or(Strings())) {
      if (!auth::IsTrustBundle(name)) continue;
      RETURN_IF_ERROR(CopySmallFile(Format("{}/{}", state_->Shells(), name),
                                    Format("{}/{}", to_.Shells(), name)));
    }
    for (const std::string& folder : {state_->NamedTokens(), state_->Logs(), state_->Metrics()})
      RETURN_IF_ERROR(CopyFolder(folder, to_.Path(), CopyTreeInOnePass));
    RETURN_IF_ERROR(CopyFolder(state_->Rescued(), to_.Path(), CopyTreeAtOneMoment));
    RETURN_IF_ERROR(CopyUnsavedWorkingFolders());
    if (!options_->with_buckets) return report_;
    RETURN_IF_ERROR(CopyFolder(state_->Buckets(), to_.Path(), CopyTreeAtOneMoment));
    for (const std::string& name : ListFolder(state_->Buckets()).value_or(Strings())) {
      if (std::error_code unknown;
          fs::is_symlink(Format("{}/{}", state_->Buckets(), name), unknown))
        report_.linked_buckets.push_back(name);
    }
    return report_;
  }

 private:
  Status CopyStore() {
    if (options_->dry_run) {
      RETURN_IF_ERROR(store::CheckDatabase(state_->Database()));
    } else {
      const bool has_secrets = !IsFreeOfOldSecrets(*state_);
      RETURN_IF_ERROR(store::CopyDatabase(state_->Database(), to_.Database()));
      if (has_secrets) RETURN_IF_ERROR(RemoveSecretsFromCopy(to_.Database()));
      RETURN_IF_ERROR(HoldJobs(to_));
    }
    std::error_code unknown;
    const uintmax_t size = fs::file_size((options_->dry_run ? *state_ : to_).Database(), unknown);
    Count({.files = 1, .bytes = static_cast<int64_t>(size)});
    return OkStatus();
  }

  Status CopySmallFile(const std::string& from, const std::string& to) {
    if (!Exists(from)) return OkStatus();
    ASSIGN_OR_RETURN(const std::string content, ReadFile(from));
    Count({.files = 1, .bytes = std::ssize(content)});
    if (options_->dry_run) return OkStatus();
    RETURN_IF_ERROR(MakeFolders(ParentOf(to)));
    return WriteFile(to, content);
  }

  // These hold the only copy of files that a job's output could not take.
  Status CopyUnsavedWorkingFolders() {
    const Strings attempts = ListFolder(state_->Attempts()).value_or(Strings());
    for (const std::string& job : ListFolder(state_->WorkingFolders()).value_or(Strings())) {
      if (std::ranges::count(attempts, job, jobs::JobIdOfAttempt) > 0) continue;
      RETURN_IF_ERROR(CopyFolder(Format("{}/{}", state_->WorkingFolders(), job),
                                 to_.WorkingFolders(), CopyTreeAtOneMoment));
    }
    return OkStatus();
  }

  Status CopyFolder(const std::string& folder, const std::string& parent,
                    decltype(CopyTreeInOnePass) copy) {
    if (!Exists(folder)) return OkStatus();
    // It may have been moved to another disk, and linked.
    if (IsWithin(to_.Path(), folder))
      return InvalidArgument("{} is inside {}. Name a folder elsewhere.", options_->destination,
                             folder);
    ASSIGN_OR_RETURN(const TreeSize size,
                     options_->dry_run ? MeasureTree(folder)
                                       : copy(folder, Format("{}/{}", parent, BaseName(folder))));
    Count(size);
    return OkStatus();
  }

  void Count(const TreeSize& size) {
    report_.files += size.files;
    report_.bytes += size.bytes;
  }

  const StateFolder* state_;
  const BackupOptions* options_;
  StateFolder to_;
  BackupReport report_;
};

}  // namespace

StatusOr<BackupReport> BackUp(const StateFolder& state, const BackupOptions& options) {
  const std::string destination = AbsolutePath(options.destination);
  RETURN_IF_ERROR(CheckDestination(state, destination));
  RaiseOpenFileLimit();
  if (options.dry_run) return Backup(&state, &options, destination).Run();
  ASSIGN_OR_RETURN(const auto draft, DraftFolder::Create(destination));
  ASSIGN_OR_RETURN(BackupReport report, Backup(&state, &options, draft->Path()).Run());
  RETURN_IF_ERROR(draft->Publish());
  return report;
}

}  // namespace shunter::server
