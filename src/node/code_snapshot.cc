#include "node/code_snapshot.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/file.h"
#include "base/json.h"
#include "base/process.h"
#include "node/python/overlay.h"
#include "node/wrapped_command.h"

namespace shunter::node {
namespace {

using SnapshotFile = CodeSnapshot::File;

// Lays a snapshot's files over the user's own, for this process and those that it starts.
class SnapshotMounter {
 public:
  SnapshotMounter(CodeSnapshot snapshot, std::string scratch, supervisor::WorkingFilesPlan files)
      : snapshot_(std::move(snapshot)), scratch_(std::move(scratch)), files_(std::move(files)) {}

  // Where it cannot be done, the trial still runs, and its log says so if that makes a difference.
  Status Run() {
    Compare();
    const Status mounted = MountAll();
    if (changed_.empty()) return OkStatus();
    std::string outcome = "This trial sees the code as it was.";
    if (!mounted.ok()) {
      outcome = "This trial sees the change. " + MessageOf(mounted);
    } else if (!incomplete_folders_.empty()) {
      outcome += " What it writes in a folder that has lost a file goes to its working files.";
    }
    return WriteAll(STDERR_FILENO,
                    Format("shunter: {} changed since the search was submitted. {}\n",
                           DescribeChanged(), outcome));
  }

 private:
  // `name` starts with a slash, or is empty for the root.
  static std::string FolderOf(const std::string& name) { return name.substr(0, name.rfind('/')); }

  std::string DescribeChanged() const {
    if (changed_.size() == 1) return changed_[0] + " has";
    return Format("{} and {} have", changed_[0], Counted(std::ssize(changed_) - 1, "other file"));
  }

  bool IsInIncompleteFolder(const std::string& name) const {
    for (std::string folder = name; !folder.empty();) {
      folder = FolderOf(folder);
      if (incomplete_folders_.contains(folder)) return true;
    }
    return false;
  }

  void Compare() {
    for (const SnapshotFile& file : snapshot_.files) {
      const std::string path = JoinPath(snapshot_.root, file.name);
      const bool is_same =
          ReadFile(path, file.content.size()).value_or(file.content + "?") == file.content;
      if (!is_same) changed_.push_back(file.name);
      // A program is covered even if it is the same now, since it may be read hours later.
      if (!is_same || !file.is_settings) shown_.push_back(&file);
      if (Exists(path) && !IsFolder(path)) continue;
      std::string folder = FolderOf("/" + file.name);
      while (!folder.empty() && !IsFolder(snapshot_.root + folder)) folder = FolderOf(folder);
      incomplete_folders_.insert(folder);
    }
  }

  Status MountAll() {
    if (!EnterMountNamespace())
      return FailedPrecondition("This machine lets a replica mount nothing over its files.");
    RETURN_IF_ERROR(Unpack());
    Status status;
    for (const std::string& folder : incomplete_folders_) status.Update(Complete(folder));
    for (const SnapshotFile* file : shown_) status.Update(Cover(file->name));
    return status;
  }

  Status Unpack() {
    for (const SnapshotFile* file : shown_) {
      const std::string path = JoinPath(scratch_, file->name);
      RETURN_IF_ERROR(MakeFolders(ParentOf(path)));
      RETURN_IF_ERROR(WriteFile(path, file->content, file->executable ? 0755 : 0644));
      const timespec time{.tv_sec = file->modified / kSecond, .tv_nsec = file->modified % kSecond};
      if (utimensat(AT_FDCWD, path.c_str(), std::array{time, time}.data(), 0) != 0)
        return SystemError("Cannot set the time of {}", path);
    }
    // The replica gets copies in its own folder. One that it changes is then kept with its working
    // files, and the list tells the supervisor which are unchanged.
    RETURN_IF_ERROR(WriteFile(files_.CodeListFile(), scratch_ + "\n"));
    const auto never = [](const std::string&, const struct stat&) { return false; };
    return supervisor::CopyFolder(
        {.from = scratch_, .to = files_.own_folder, .replaceable = never});
  }

  // A file that is gone leaves nothing to mount on, and the user's folder must stay as it is. So
  // an overlay shows the replica's own copy of that folder on top of the user's.
  Status Complete(const std::string& folder) {
    if (IsInIncompleteFolder(folder)) return OkStatus();
    return MountOverlay({.shared = {snapshot_.root + folder},
                         .changes = files_.own_folder + folder,
                         .work = Format("{}/{}", files_.OverlayFolder(), overlays_++),
                         .target = snapshot_.root + folder});
  }

  Status Cover(const std::string& name) const {
    if (IsInIncompleteFolder("/" + name)) return OkStatus();
    const std::string path = JoinPath(snapshot_.root, name);
    if (mount(JoinPath(files_.own_folder, name).c_str(), path.c_str(), nullptr, MS_BIND, nullptr) ==
        0)
      return OkStatus();
    return SystemError("Cannot show the submitted version of {}", path);
  }

  const CodeSnapshot snapshot_;
  const std::string scratch_;
  const supervisor::WorkingFilesPlan files_;
  std::vector<const SnapshotFile*> shown_;
  Strings changed_;
  // The nearest folder that is left above each file that is gone.
  std::set<std::string> incomplete_folders_;
  int overlays_ = 0;
};

}  // namespace

std::string CodeSnapshot::Serialize() const {
  Json json = {{"root", root}, {"files", Json::array()}};
  for (const File& file : files) {
    json["files"].push_back({{"name", file.name},
                             {"content", Json::binary({file.content.begin(), file.content.end()})},
                             {"modified", file.modified},
                             {"executable", file.executable},
                             {"is_settings", file.is_settings}});
  }
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

StatusOr<CodeSnapshot> CodeSnapshot::Parse(std::string_view bytes) {
  try {
    const Json json = Json::from_cbor(bytes);
    CodeSnapshot snapshot{.root = json.at("root")};
    for (const Json& file : json.at("files")) {
      const Json::binary_t& content = file.at("content").get_binary();
      snapshot.files.push_back({.name = file.at("name"),
                                .content = {content.begin(), content.end()},
                                .modified = file.at("modified"),
                                .executable = file.at("executable"),
                                .is_settings = file.at("is_settings")});
    }
    return snapshot;
  } catch (const Json::exception& error) {
    return InvalidArgument("It is damaged: {}", error.what());
  }
}

void PlanSnapshot(const std::string& program, supervisor::ReplicaPlan& plan) {
  const auto variable = plan.environment.extract(std::string(kSnapshotVariable));
  // Only a replica that starts in its user's folder has no folder to keep.
  if (!variable || plan.in_image || !plan.files.folder.empty()) return;
  plan.files.folder = plan.files.own_folder;
  plan.command = Wrap({program, "snapshot", variable.mapped(), plan.python_changes_folder + ".code",
                       plan.files.own_folder},
                      plan.command);
}

Status ExecWithSnapshot(const Strings& arguments) {
  constexpr int kCommand = 4;
  if (arguments.size() <= kCommand) return InvalidArgument("There is no command to run.");
  const StatusOr<std::string> bytes = ReadFile(arguments[0]);
  StatusOr<CodeSnapshot> snapshot = bytes.ok() ? CodeSnapshot::Parse(*bytes) : bytes.status();
  if (!snapshot.ok()) {
    return FailedPrecondition("Cannot use {}, the search's copy of its code. {} Submit it again.",
                              arguments[0], MessageOf(snapshot.status()));
  }
  ASSIGN_OR_RETURN(auto files, supervisor::ReadWorkingFilesPlan(arguments[2]));
  const std::string working_folder = AbsolutePath(".");
  RETURN_IF_ERROR(SnapshotMounter(*std::move(snapshot), arguments[1], std::move(files)).Run());
  // Until it is entered again, the current folder is the one below an overlay.
  if (chdir(working_folder.c_str()) != 0) return SystemError("Cannot enter {}", working_folder);
  return Exec({arguments.begin() + kCommand, arguments.end()}, CurrentEnvironment());
}

}  // namespace shunter::node
