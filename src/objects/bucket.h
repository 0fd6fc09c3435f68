#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/status.h"

namespace shunter::objects {

// A bucket's folder. Every path is resolved by the kernel beneath it, so neither a name nor a link
// reaches outside, whatever a job does to the folder meanwhile. Paths come from PathOfObject().
class Bucket {
 public:
  // `folder` itself may be a link: that is how any folder becomes a bucket.
  static StatusOr<Bucket> Open(std::string name, std::string folder);

  const std::string& Name() const { return name_; }
  const std::string& Folder() const { return folder_; }

  // False on FUSE, where a file gets another number when it is renamed or mounted again.
  bool HasLastingInodes() const { return has_lasting_inodes_; }

  struct Node {
    Fd fd;
    struct stat info{};
  };
  // NOT_FOUND unless a plain file, or else a folder, is there. "" is the bucket's own folder.
  StatusOr<Node> OpenFile(const std::string& path) const;
  StatusOr<Node> OpenFolder(const std::string& path) const;

  struct Entry {
    // Its part of an object's name, with a final slash for a folder.
    std::string key;
    std::string file_name;
  };
  // Sorted by key. It leaves out links to folders, which could lead in circles.
  StatusOr<std::vector<Entry>> Entries(const std::string& path) const;

  // Each is on disk when it returns. INVALID_ARGUMENT where a file and a folder would share a name.
  Status MoveIn(const std::string& from, const std::string& path) const;
  StatusOr<Fd> MakeFolder(const std::string& path) const;
  // Removes a file, or a folder that is empty.
  Status Remove(const std::string& path, bool is_folder) const;

 private:
  StatusOr<Node> OpenBeneath(const std::string& path, int flags) const;
  Status Clash(const std::string& path) const;

  std::string name_;
  std::string folder_;
  Fd root_;
  bool has_lasting_inodes_ = true;
};

}  // namespace shunter::objects
