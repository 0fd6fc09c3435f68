#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/write_behind.h"
#include "net/http/message.h"
#include "services/storage/hashes.h"

namespace shunter::storage {

// An object's content on its way in. It lies on the bucket's file system but outside the bucket's
// names, and becomes an object by one rename; so nobody ever sees a part of one.
class StagedFile {
 public:
  enum class Lifetime : uint8_t {
    // Removed with this object.
    kOneRequest,
    // Stays on disk, and an existing file is continued.
    kResumable,
  };

  static StatusOr<std::unique_ptr<StagedFile>> Open(const std::string& path, Lifetime lifetime,
                                                    bool with_md5);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  Status Append(std::string_view bytes);
  // Keeps what arrived even if `reader` fails.
  Status AppendAll(http::Reader& reader);
  Status Sync() const;

  const std::string& Path() const { return path_; }
  int File() const { return file_.Get(); }
  int64_t Size() const { return size_; }
  Hashes ContentHashes() { return hasher_.Result(); }

 private:
  StagedFile(std::string path, Lifetime lifetime, Fd file, bool with_md5)
      : path_(std::move(path)), lifetime_(lifetime), file_(std::move(file)), hasher_(with_md5) {}

  std::string path_;
  Lifetime lifetime_;
  Fd file_;
  Hasher hasher_;
  int64_t size_ = 0;
  WriteBehind write_behind_;
};

}  // namespace shunter::storage
