#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/status.h"
#include "services/storage/file_changes.h"

namespace shunter::storage {

// Why something in a bucket's folder cannot be given as an object.
enum class Obstacle : uint8_t {
  kNone,
  kIllegalName,
  kLongName,
  kUnreadable,
  // It leads to no file of the bucket.
  kLink,
  // A pipe, a socket or a device.
  kSpecialFile,
};

// A bucket's folder. Every path is resolved by the kernel beneath it, so neither a name nor a link
// reaches outside, whatever a job does to the folder meanwhile. Paths come from PathOfObject().
class Bucket {
 public:
  // `folder` itself may be a link: that is how any folder becomes a bucket.
  static StatusOr<Bucket> Open(std::string name, std::string folder);

  const std::string& Name() const { return name_; }
  const std::string& Folder() const { return folder_; }

  // Whether it is a folder of the user's, which the configuration names.
  bool IsLinked() const { return IsLink(Folder()); }
  FileSystem System() const { return system_; }
  bool HasLastingInodes() const { return system_ != FileSystem::kFuse; }

  struct Node {
    Fd fd;
    struct stat info{};
  };
  // NOT_FOUND unless a plain file, or else a folder, is there. "" is the bucket's own folder.
  StatusOr<Node> OpenFile(const std::string& path) const;
  StatusOr<Node> OpenFolder(const std::string& path) const;

  // The same, but they need no permission to read it, and their descriptors cannot read.
  StatusOr<Node> FindFile(const std::string& path) const;
  StatusOr<Node> FindFolder(const std::string& path) const;

  struct Entry {
    // Its part of an object's name, with a final slash for a folder that has a legal name.
    std::string key;
    std::string file_name;
    // A link to a folder is kLink, since such links could lead in circles.
    Obstacle obstacle = Obstacle::kNone;
  };
  // In no order, until `visit` returns false. shunter's own files are left out.
  Status ForEachEntry(const std::string& path, const std::function<bool(Entry)>& visit) const;
  // Sorted by key.
  StatusOr<std::vector<Entry>> Entries(const std::string& path) const;

  // What has a name at one moment. Jobs take none of the service's locks, so a change that depends
  // on a precondition passes this along, and is undone if it displaced anything else.
  struct Occupant {
    // Absent if nothing has the name. A link is not followed.
    std::optional<struct stat> info;
  };
  Occupant OccupantOf(const std::string& path) const;

  // Each is on disk when it returns. INVALID_ARGUMENT where a file and a folder would share a name,
  // and FAILED_PRECONDITION if the name no longer has the `expected` occupant.
  Status MoveIn(const std::string& from, const std::string& path,
                const std::optional<Occupant>& expected = std::nullopt) const;
  StatusOr<Fd> MakeFolder(const std::string& path) const;
  Status RemoveFile(const std::string& path, const std::optional<Occupant>& expected) const;
  Status RemoveEmptyFolder(const std::string& path) const;

 private:
  StatusOr<Node> OpenBeneath(const std::string& path, int flags) const;
  Obstacle ObstacleOf(const std::string& folder, const char* name, unsigned char type) const;
  Status Clash(const std::string& path) const;
  Status ChangedMeanwhile(const std::string& path) const;

  std::string name_;
  std::string folder_;
  Fd root_;
  FileSystem system_ = FileSystem::kOrdinary;
};

}  // namespace shunter::storage
