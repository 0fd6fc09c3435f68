#pragma once

#include <sys/stat.h>

#include <map>
#include <string>

#include "base/file.h"

namespace shunter::server {

// A folder that is reached through its descriptor, so at any depth, and never through a link.
class OpenFolder {
 public:
  // Names, with the inode numbers by which a replaced file is noticed.
  using Listing = std::map<std::string, ino_t>;

  OpenFolder() = default;
  static StatusOr<OpenFolder> At(const std::string& path);

  int Descriptor() const { return fd_.Get(); }
  // Paths may be too long for a system call, and serve only in messages.
  const std::string& Path() const { return path_; }
  std::string PathOf(const std::string& name) const { return Format("{}/{}", path_, name); }

  // These two give NOT_FOUND also if a link has taken the name.
  StatusOr<Fd> OpenFile(const std::string& name, int flags, mode_t mode = 0) const;
  StatusOr<OpenFolder> Enter(const std::string& name) const;

  StatusOr<struct stat> Examine(const std::string& name) const;
  StatusOr<Listing> List() const;
  // With all that is below it. OK if there is nothing of that name.
  Status Remove(const std::string& name) const;

 private:
  OpenFolder(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

  Fd fd_;
  std::string path_;
};

}  // namespace shunter::server
