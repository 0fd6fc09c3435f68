#include "server/draft_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

#include "base/crypto.h"

namespace shunter::server {
namespace {

constexpr std::string_view kInfix = ".partial-";
constexpr size_t kRandomBytes = 4;
constexpr auto kEndingSignals = std::to_array({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ});

// These are global because a signal handler uses them. The cleaner acts when the pipe closes.
std::atomic<int> cleaner_pipe = -1;
std::atomic<pid_t> cleaner_pid = 0;

void CleanUpAndWait() {
  if (const int pipe = cleaner_pipe.exchange(-1); pipe >= 0) close(pipe);
  if (cleaner_pid > 0) TEMP_FAILURE_RETRY(waitpid(cleaner_pid, nullptr, 0));
  cleaner_pid = 0;
}

extern "C" void CleanUpAndDie(int signal) {
  CleanUpAndWait();
  std::signal(signal, SIG_DFL);
  raise(signal);
}

// `existing` is the deepest folder above the draft that was there before it.
[[noreturn]] void RunCleaner(Pipe pipe, const std::string& draft, const std::string& existing) {
  for (const int signal : kEndingSignals) std::signal(signal, SIG_IGN);
  pipe.write.Close();
  ReadToEnd(pipe.read.Get()).IgnoreError();
  LogIfError(RemoveTree(draft));
  for (std::string made = ParentOf(draft); made != existing; made = ParentOf(made))
    rmdir(made.c_str());
  _exit(0);
}

Status StartCleaner(const std::string& draft) {
  std::string existing = ParentOf(draft);
  while (!Exists(existing) && existing != "/") existing = ParentOf(existing);
  ASSIGN_OR_RETURN(Pipe pipe, MakePipe());
  const pid_t pid = fork();
  if (pid < 0) return SystemError("Cannot start a process");
  if (pid == 0) RunCleaner(std::move(pipe), draft, existing);
  // In a group of its own, it survives a signal to this one's.
  setpgid(pid, pid);
  cleaner_pid = pid;
  cleaner_pipe = pipe.write.Release();
  for (const int signal : kEndingSignals) {
    if (std::signal(signal, CleanUpAndDie) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  return OkStatus();
}

StatusOr<Fd> LockFolder(const std::string& path) {
  ASSIGN_OR_RETURN(Fd folder, Open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  if (flock(folder.Get(), LOCK_EX | LOCK_NB) != 0) return SystemError("Cannot lock {}", path);
  return folder;
}

void RemoveAbandonedDrafts(const std::string& destination) {
  const std::string prefix = Format("{}{}", BaseName(destination), kInfix);
  for (const std::string& name : ListFolder(ParentOf(destination)).value_or(Strings())) {
    const bool is_draft =
        name.starts_with(prefix) && name.size() == prefix.size() + 2 * kRandomBytes &&
        name.find_first_not_of("0123456789abcdef", prefix.size()) == std::string::npos;
    const std::string path = Format("{}/{}", ParentOf(destination), name);
    if (is_draft && LockFolder(path).ok()) LogIfError(RemoveTree(path));
  }
}

}  // namespace

DraftFolder::DraftFolder(std::string destination)
    : destination_(std::move(destination)),
      path_(Format("{}{}{}", destination_, kInfix, RandomHex(kRandomBytes))) {}

StatusOr<std::unique_ptr<DraftFolder>> DraftFolder::Create(const std::string& destination) {
  RemoveAbandonedDrafts(destination);
  std::unique_ptr<DraftFolder> draft(new DraftFolder(destination));
  RETURN_IF_ERROR(StartCleaner(draft->path_));
  RETURN_IF_ERROR(MakeFolders(draft->path_));
  // Some network file systems have no locks. No draft there is then taken for abandoned.
  draft->lock_ = LockFolder(draft->path_).value_or(Fd());
  return draft;
}

DraftFolder::~DraftFolder() { CleanUpAndWait(); }

Status DraftFolder::Publish() {
  RETURN_IF_ERROR(SyncFileSystemOf(path_));
  if (rename(path_.c_str(), destination_.c_str()) != 0)
    return SystemError("Cannot write {}", destination_);
  return SyncFolder(ParentOf(destination_));
}

}  // namespace shunter::server
