#include "node/supervisor/working_files.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "base/file.h"
#include "base/short_path.h"

namespace shunter::supervisor {
namespace {

constexpr std::string_view kOwnerEnding = ".owner";
constexpr Nanos kShortestPause = 5 * kSecond;
// Saving takes at most about a twentieth of the time.
constexpr int kPausePerSave = 20;

std::string OwnerFileOf(const std::string& own_folder) {
  return Format("{}{}", own_folder, kOwnerEnding);
}

// An overlay marks a deleted file with a device of the same name.
bool IsGone(const std::string& path) {
  struct stat info{};
  if (lstat(ShortPath(path).Get(), &info) == 0) return S_ISCHR(info.st_mode);
  return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG;
}

}  // namespace

Nanos FileClockNow() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return NanosOf(now);
}

Status WorkingFiles::Restore() {
  if (plan_.folder.empty()) return OkStatus();
  RETURN_IF_ERROR(MakeFolders(plan_.own_folder));
  RETURN_IF_ERROR(WriteFile(OwnerFileOf(plan_.own_folder), DumpJson(plan_)));
  // What an earlier attempt left in the replica's own folder is newer than what it saved.
  const auto is_the_images = [&](const std::string&, const struct stat&) {
    return plan_.folder != plan_.own_folder;
  };
  const Status restored = CopyFolder(
      {.from = plan_.kept_folder, .to = plan_.folder, .replaceable = is_the_images, .link = true},
      kept_);
  if (!restored.ok()) {
    return FailedPrecondition("Cannot bring the job's earlier files back from {} to {}. {}",
                              plan_.kept_folder, plan_.folder, MessageOf(restored));
  }
  next_save_ = NowNanos() + kShortestPause;
  return OkStatus();
}

void WorkingFiles::SaveInBackground() {
  next_save_ = NowNanos() + kSecond;
  if (!saving_.valid()) {
    saving_ = std::async(std::launch::async, [this] {
      const Nanos start = NowNanos();
      // The last save meets any lasting error again, and reports it.
      if (OwnsFolder()) Save(plan_.kept_folder, /*live=*/true).IgnoreError();
      return NowNanos() - start;
    });
  } else if (saving_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    next_save_ = NowNanos() + std::max(kShortestPause - kSecond, kPausePerSave * saving_.get());
  }
}

Status WorkingFiles::Finish(std::string& warning) {
  if (saving_.valid()) saving_.get();
  if (!OwnsFolder()) return OkStatus();
  const Status saved = Save(plan_.kept_folder, /*live=*/false);
  RETURN_IF_ERROR(RemoveTree(OwnerFileOf(plan_.own_folder)));
  if (saved.ok()) {
    LogIfError(RemoveTree(plan_.own_folder));
  } else if (kept_.clear();
             plan_.folder == plan_.own_folder || Save(plan_.own_folder, false).ok()) {
    warning = Format("The working folder could not be saved to {}, so its files are in {}. {}",
                     plan_.kept_folder, plan_.own_folder, MessageOf(saved));
  } else {
    return FailedPrecondition("The working folder {} could not be saved to {}. {}", plan_.folder,
                              plan_.kept_folder, MessageOf(saved));
  }
  LogIfError(RemoveTree(plan_.CodeListFile()));
  LogIfError(RemoveTree(plan_.OverlayFolder()));
  return OkStatus();
}

// A replica that was given up for lost may still run, and must not touch its successor's files. A
// file that cannot be read just now is no sign of a successor.
bool WorkingFiles::OwnsFolder() const {
  if (plan_.folder.empty()) return false;
  const StatusOr<WorkingFilesPlan> owner = ReadWorkingFilesPlan(plan_.own_folder);
  return owner.ok() ? owner->attempt == plan_.attempt : !absl::IsNotFound(owner.status());
}

Status WorkingFiles::Save(const std::string& target, bool live) {
  // Found before the copy and deleted after it: the checkpoint that replaced a deleted one was then
  // whole, so the output never lacks both.
  const Strings deleted = DeletedFiles();
  Strings code_folders = Split(ReadFile(plan_.CodeListFile()).value_or(""), '\n');
  std::erase(code_folders, "");
  const auto wanted = [&](const std::string& relative, const struct stat& info) {
    return IsTheReplicas(relative, info, code_folders);
  };
  RETURN_IF_ERROR(CopyFolder(
      {.from = plan_.folder, .to = target, .wanted = wanted, .link = true, .live = live}, kept_));
  for (const std::string& relative : deleted) {
    if (IsGone(JoinPath(plan_.folder, relative))) DeleteKeptCopy(relative);
  }
  return OkStatus();
}

bool WorkingFiles::IsTheReplicas(const std::string& relative, const struct stat& info,
                                 const Strings& code_folders) const {
  const std::string path = JoinPath(plan_.folder, relative);
  const std::string name = BaseName(relative);
  // Programs put their caches and their credentials in a home folder's hidden files.
  const bool is_a_programs = name.starts_with('.') && ParentOf(path) == plan_.home_folder;
  if (name == "__pycache__" || is_a_programs || std::ranges::count(plan_.skipped, path) > 0)
    return false;
  if (S_ISDIR(info.st_mode)) return true;
  if (NanosOf(info.st_ctim) < plan_.start_time) return false;
  return std::ranges::none_of(code_folders, [&](const std::string& code) {
    struct stat installed{};
    return lstat(JoinPath(code, relative).c_str(), &installed) == 0 &&
           FileStamp::Of(installed) == FileStamp::Of(info);
  });
}

Strings WorkingFiles::DeletedFiles() const {
  Strings deleted;
  for (const auto& [relative, stamp] : kept_) {
    if (IsGone(JoinPath(plan_.folder, relative))) deleted.push_back(relative);
  }
  return deleted;
}

void WorkingFiles::DeleteKeptCopy(std::string relative) {
  kept_.erase(relative);
  while (remove(ShortPath(JoinPath(plan_.kept_folder, relative)).Get()) == 0) {
    relative = ParentOf(relative);
    if (!IsGone(JoinPath(plan_.folder, relative))) return;
  }
}

StatusOr<WorkingFilesPlan> ReadWorkingFilesPlan(const std::string& own_folder) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(OwnerFileOf(own_folder)));
  return ParseJsonAs<WorkingFilesPlan>(text);
}

Status SaveAbandonedFiles(const std::string& work_folder, const std::string& kept_folder) {
  Status status;
  for (const std::string& name : ListFolder(work_folder).value_or(Strings())) {
    // A job can name such a file as it likes, and "...owner" would stand for the folder above.
    if (!name.ends_with(kOwnerEnding) || name.starts_with('.')) continue;
    const std::string replica = name.substr(0, name.size() - kOwnerEnding.size());
    const std::string own = JoinPath(work_folder, replica);
    // The stored paths are those inside the replica, and a power loss may have emptied the file.
    WorkingFiles files({.attempt = ReadWorkingFilesPlan(own).value_or(WorkingFilesPlan()).attempt,
                        .own_folder = own,
                        .folder = own,
                        .kept_folder = JoinPath(kept_folder, replica)});
    std::string warning;
    status.Update(files.Finish(warning));
    if (!warning.empty()) status.Update(FailedPrecondition("{}", warning));
  }
  rmdir(work_folder.c_str());
  return status;
}

}  // namespace shunter::supervisor
