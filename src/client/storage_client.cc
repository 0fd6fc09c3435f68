#include "client/storage_client.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/write_behind.h"

namespace shunter::client {
namespace {

// Leaving out the hashes spares the service from computing them.
constexpr std::string_view kFields = "name,size,updated";

class FileReader final : public http::Reader {
 public:
  explicit FileReader(int fd) : fd_(fd) {}
  StatusOr<size_t> Read(std::span<char> buffer) override { return ReadSome(fd_, buffer); }

 private:
  int fd_;
};

// libcurl hands over 16 KiB at a time, and a file system is faster with large writes.
class FileWriter {
 public:
  explicit FileWriter(int fd) : fd_(fd) {}

  Status Write(std::string_view bytes) {
    while (!bytes.empty()) {
      const size_t count = std::min(bytes.size(), kBlockSize - block_.size());
      block_ += bytes.substr(0, count);
      bytes.remove_prefix(count);
      if (block_.size() == kBlockSize) RETURN_IF_ERROR(Flush());
    }
    return OkStatus();
  }

  Status Flush() {
    RETURN_IF_ERROR(WriteAll(fd_, block_));
    written_ += std::ssize(block_);
    write_behind_.Advance(fd_, written_);
    block_.clear();
    return OkStatus();
  }

 private:
  static constexpr size_t kBlockSize = size_t{512} << 10U;

  int fd_;
  std::string block_;
  int64_t written_ = 0;
  WriteBehind write_behind_;
};

std::string ObjectPath(const resource::ObjectUri& uri) {
  return Format("b/{}/o/{}", uri.bucket, PercentEncode(uri.object));
}

ObjectSummary SummaryOf(const Json& object) {
  return {.name = JsonString(object, "name"),
          .size = JsonInt(object, "size"),
          .updated = JsonString(object, "updated")};
}

}  // namespace

StatusOr<Strings> StorageClient::ListBuckets() {
  ASSIGN_OR_RETURN(const Json page, connection_->Call("GET", "/storage/v1/b"));
  Strings names;
  for (const Json& bucket : JsonField(page, "items")) names.push_back(JsonString(bucket, "name"));
  return names;
}

StatusOr<bool> StorageClient::EnsureBucket(const std::string& bucket) {
  Status made = connection_->Call("POST", "/storage/v1/b", DumpJson({{"name", bucket}})).status();
  if (made.ok() || absl::IsAlreadyExists(made)) return made.ok();
  return made;
}

Status StorageClient::DeleteBucket(const std::string& bucket) {
  return connection_->Call("DELETE", "/storage/v1/b/" + bucket).status();
}

Status StorageClient::List(const std::string& bucket, const Query& query,
                           const std::function<Status(const ObjectSummary&)>& visit) {
  std::string token;
  size_t left = query.limit;
  do {
    ASSIGN_OR_RETURN(
        const Json page,
        connection_->Call("GET", Format("/storage/v1/b/{}/"
                                        "o?prefix={}&matchGlob={}&delimiter={}&maxResults={}&"
                                        "pageToken={}&fields=nextPageToken,prefixes,items({})",
                                        bucket, PercentEncode(query.prefix),
                                        PercentEncode(query.glob), query.recursive ? "" : "%2F",
                                        std::min<size_t>(left, 1000), token, kFields)));
    std::vector<ObjectSummary> found;
    for (const Json& object : JsonField(page, "items")) found.push_back(SummaryOf(object));
    for (const Json& prefix : JsonField(page, "prefixes"))
      found.push_back({.name = prefix, .is_prefix = true});
    std::ranges::sort(found, {}, &ObjectSummary::name);
    for (const ObjectSummary& summary : found) RETURN_IF_ERROR(visit(summary));
    left -= std::min(left, found.size());
    token = JsonString(page, "nextPageToken");
  } while (!token.empty() && left > 0);
  return OkStatus();
}

StatusOr<ObjectSummary> StorageClient::Stat(const resource::ObjectUri& uri) {
  ASSIGN_OR_RETURN(const Json object, connection_->Call("GET", Format("/storage/v1/{}?fields={}",
                                                                      ObjectPath(uri), kFields)));
  return SummaryOf(object);
}

Status StorageClient::Upload(int fd, const resource::ObjectUri& uri) {
  struct stat info{};
  const bool sized = fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0;
  FileReader content(fd);
  return connection_
      ->Send({.method = "POST",
              .url = Format("/upload/storage/v1/b/{}/o?uploadType=media&name={}&fields={}",
                            uri.bucket, PercentEncode(uri.object), kFields),
              .upload = &content,
              .upload_size = sized ? info.st_size - lseek(fd, 0, SEEK_CUR) : -1})
      .status();
}

Status StorageClient::Download(const resource::ObjectUri& uri, int fd) {
  FileWriter writer(fd);
  RETURN_IF_ERROR(
      connection_
          ->Send({.url = Format("/download/storage/v1/{}?alt=media", ObjectPath(uri)),
                  .download = [&](std::string_view bytes) { return writer.Write(bytes); }})
          .status());
  return writer.Flush();
}

Status StorageClient::Copy(const resource::ObjectUri& from, const resource::ObjectUri& to) {
  return connection_
      ->Call("POST", Format("/storage/v1/{}/copyTo/{}?fields={}", ObjectPath(from), ObjectPath(to),
                            kFields))
      .status();
}

Status StorageClient::Delete(const resource::ObjectUri& uri) {
  return connection_->Call("DELETE", "/storage/v1/" + ObjectPath(uri)).status();
}

}  // namespace shunter::client
