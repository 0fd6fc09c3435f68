#pragma once

#include <future>
#include <string>

#include "base/clock.h"
#include "base/json.h"
#include "base/status.h"
#include "node/supervisor/folder_copy.h"

// Keeps what a replica creates or changes in its working folder in the job's output.
//
// The replica does not work in the output itself, because trainers empty their output folder, or
// refuse one that is not empty, and a mounted bucket is not a full file system.
namespace shunter::supervisor {

// Files are stamped by this clock, which is up to a tick behind the usual one.
Nanos FileClockNow();

struct WorkingFilesPlan {
  std::string attempt;
  // A folder of the replica's own in the state folder. It has the same path in every attempt, since
  // checkpoints record absolute paths.
  std::string own_folder;
  // The folder to keep: `own_folder`, or an image's working folder. Empty if there is none.
  std::string folder;
  // Where in the job's output it is kept.
  std::string kept_folder;
  // Files that have not changed since this moment are the image's own.
  Nanos start_time = 0;
  // Absolute paths that are not the replica's work, such as the engine's mounts.
  Strings skipped;
  std::string home_folder;

  // Lists, a line each, the folders of installed code whose files are laid out in `folder`.
  std::string CodeListFile() const { return own_folder + ".code"; }
  // For the use of an overlay on `own_folder`.
  std::string OverlayFolder() const { return own_folder + ".overlay"; }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(WorkingFilesPlan, attempt, own_folder, folder,
                                                kept_folder, start_time, skipped, home_folder)

class WorkingFiles {
 public:
  explicit WorkingFiles(WorkingFilesPlan plan) : plan_(std::move(plan)) {}

  // Takes the folder for this attempt, and brings back what earlier attempts kept.
  Status Restore();

  Nanos NextSave() const { return next_save_; }
  // Saves on another thread while the replica runs, so that little is lost with its machine.
  void SaveInBackground();

  // Saves for the last time, and clears the replica's own folder away. If the output cannot take
  // the files they stay in that folder, and `warning` says so. An error means that they are lost.
  Status Finish(std::string& warning);

 private:
  bool OwnsFolder() const;
  Status Save(const std::string& target, bool live);
  bool IsTheReplicas(const std::string& relative, const struct stat& info,
                     const Strings& code_folders) const;
  Strings DeletedFiles() const;
  void DeleteKeptCopy(std::string relative);

  const WorkingFilesPlan plan_;
  // Only the saving thread touches this while `saving_` is valid.
  FileStamps kept_;
  // Gives the time that the save took.
  std::future<Nanos> saving_;
  Nanos next_save_ = kNever;
};

// The plan of the attempt that holds a replica's own folder. NOT_FOUND once that has finished.
StatusOr<WorkingFilesPlan> ReadWorkingFilesPlan(const std::string& own_folder);

// Saves what supervisors that were killed left in their own folders below `work_folder`, and
// removes it if it is then empty. No process of the attempt may be left.
Status SaveAbandonedFiles(const std::string& work_folder, const std::string& kept_folder);

}  // namespace shunter::supervisor
