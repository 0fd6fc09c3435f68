#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.h"
#include "services/storage/bucket.h"

namespace shunter::models {

// Copies a folder of one bucket to a new folder of another, a little at a time. The new folder
// appears whole or not at all, and holds the files as they all were at one moment.
class FolderCopy {
 public:
  enum class Way : uint8_t {
    // Into the registry: the copies are read-only.
    kKeep,
    // Within the registry, where nothing is rewritten, so that a hard link will do.
    kShare,
    kExport,
  };

  struct Place {
    storage::Bucket bucket;
    // With no final slash; "" for the whole bucket.
    std::string path;
  };

  // `from` may also be one file.
  FolderCopy(Place from, Place to, Way way)
      : from_(std::move(from)), to_(std::move(to)), way_(way) {}

  // Works for about `length`, and says whether the copy is in place and on disk.
  StatusOr<bool> Advance(Nanos length);

  // Removes such a folder, and what an unfinished copy to it has left.
  static Status Remove(const Place& place);

 private:
  struct Item {
    std::string source;
    // Below the new folder.
    std::string path;
    // Set for a link to something else in the folder that is no file.
    std::string link;
    bool is_folder = false;
    // These tell whether a file has changed.
    ino_t inode = 0;
    int64_t size = 0;
    Nanos modified = 0;

    bool operator==(const Item&) const = default;
  };

  StatusOr<std::vector<Item>> List() const;
  Status AddFile(const std::string& source, const std::string& path,
                 std::vector<Item>& items) const;
  Status AddLink(const std::string& source, const std::string& path,
                 std::vector<Item>& items) const;
  Status AddFolder(const std::string& path, std::vector<Item>& items) const;
  Status Begin();
  Status Create(const Item& item);
  Status CopyPiece(const Item& item);
  StatusOr<bool> Finish();
  std::string SourceUri(const std::string& path) const;

  Place from_;
  Place to_;
  Way way_;
  int tries_ = 0;
  // Empty until a try has begun.
  std::vector<Item> items_;
  size_t next_ = 0;
  // The file that is being copied.
  Fd source_;
  Fd copy_;
  off_t copied_ = 0;
};

}  // namespace shunter::models
