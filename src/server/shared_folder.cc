#include "server/shared_folder.h"

#include <unistd.h>

#include <filesystem>

#include "base/clock.h"

namespace shunter::server {
namespace {

namespace fs = std::filesystem;

bool HoldsFiles(const std::string& folder) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    if (fs::is_regular_file(entry->symlink_status(error))) return true;
  }
  return false;
}

Status Move(const std::string& wanted, StateFolder& state) {
  if (HoldsFiles(state.Attempts())) {
    return FailedPrecondition("Jobs are running in {}. Let them end before sharing {} instead.",
                              state.Shared(), wanted);
  }
  Strings full;
  for (const std::string& folder :
       {state.Buckets(), state.Logs(), state.WorkingFolders(), state.Rescued()}) {
    if (HoldsFiles(folder)) full.push_back(folder);
  }
  RETURN_IF_ERROR(MakeFolders(wanted));
  if (!full.empty()) {
    return FailedPrecondition("Sharing {} would leave buckets or logs behind. First run: mv {} {}",
                              wanted, ShellCommand(full), ShellQuoted(wanted));
  }
  const std::string link = state.SharedLink();
  unlink(link.c_str());
  if (wanted != state.Path() && symlink(wanted.c_str(), link.c_str()) != 0)
    return SystemError("Cannot make {}", link);
  state = StateFolder(state.Path());
  return SyncFolder(state.Path());
}

}  // namespace

StatusOr<Fd> TakeSharedFolder(const std::string& wanted, StateFolder& state) {
  if (!wanted.empty() && AbsolutePath(wanted) != state.Shared())
    RETURN_IF_ERROR(Move(AbsolutePath(wanted), state));
  if (state.Shared() == state.Path()) return Fd();
  if (!IsFolder(state.Shared()))
    return FailedPrecondition("The shared folder {} is not there. Is it mounted?", state.Shared());
  // A service that was killed may give this up a moment after the state's own lock.
  for (int tries = 0; tries < 50; ++tries, SleepFor(20 * kMillisecond)) {
    StatusOr<Fd> lock = TryLock(state.Shared() + "/shared.lock");
    // Some network file systems have no locks.
    if (!absl::IsUnavailable(lock.status())) return std::move(lock).value_or(Fd());
  }
  return AlreadyExists("Another service, perhaps on another machine, uses the shared folder {}.",
                       state.Shared());
}

}  // namespace shunter::server
