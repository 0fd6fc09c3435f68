#include "client/storage_client.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "api/resource/crc32c.h"
#include "base/encoding.h"
#include "base/file.h"
#include "client/object_writer.h"
#include "client/resumable_upload.h"

namespace shunter::client {
namespace {

// Leaving out the hashes spares the service from computing them.
constexpr std::string_view kFields = "name,size,updated,generation";

class FileReader final : public HashedReader {
 public:
  FileReader(int fd, std::function<void(int64_t)> on_progress)
      : fd_(fd), on_progress_(std::move(on_progress)) {
    // Files in /proc claim to be empty, so those are read like pipes.
    if (fstat(fd, &opened_) == 0 && S_ISREG(opened_.st_mode) && opened_.st_size > 0)
      size_ = opened_.st_size - lseek(fd, 0, SEEK_CUR);
  }

  // Below 0 if it is not known.
  int64_t Size() const { return size_; }
  std::string Crc32c() const override { return resource::EncodeCrc32c(crc_); }

  StatusOr<size_t> Read(std::span<char> buffer) override {
    ASSIGN_OR_RETURN(const size_t count, ReadSome(fd_, buffer));
    if (size_ >= 0 && HasChanged())
      return Aborted("The file changed while it was read. Try again when its writer has finished.");
    crc_ = resource::ExtendCrc32c(crc_, {buffer.data(), count});
    total_ += static_cast<int64_t>(count);
    if (on_progress_) on_progress_(total_);
    return count;
  }

 private:
  bool HasChanged() const {
    struct stat now{};
    return fstat(fd_, &now) == 0 &&
           (now.st_size != opened_.st_size || NanosOf(now.st_mtim) != NanosOf(opened_.st_mtim));
  }

  int fd_;
  std::function<void(int64_t)> on_progress_;
  struct stat opened_{};
  int64_t size_ = -1;
  int64_t total_ = 0;
  uint32_t crc_ = 0;
};

std::string ObjectPath(const resource::ObjectUri& uri) {
  return Format("b/{}/o/{}", uri.bucket, PercentEncode(uri.object));
}

ObjectSummary SummaryOf(const Json& object) {
  return {.name = JsonString(object, "name"),
          .size = JsonInt(object, "size"),
          .updated = JsonString(object, "updated"),
          .generation = JsonInt(object, "generation"),
          .crc32c = JsonString(object, "crc32c"),
          .is_gzipped = JsonString(object, "contentEncoding") == "gzip"};
}

}  // namespace

StatusOr<Strings> StorageClient::ListBuckets(const std::string& project,
                                             const std::string& prefix) {
  Strings names;
  RETURN_IF_ERROR(connection_->ForEach(
      Format("/storage/v1/b?project={}&prefix={}", PercentEncode(project), PercentEncode(prefix)),
      "items", [&](const Json& bucket) {
        names.push_back(JsonString(bucket, "name"));
        return true;
      }));
  return names;
}

Status StorageClient::CreateBucket(const std::string& bucket, const std::string& project,
                                   const std::string& region) {
  const Json resource = {{"name", bucket},
                         {"location", region},
                         {"iamConfiguration", {{"uniformBucketLevelAccess", {{"enabled", true}}}}}};
  return connection_
      ->Call("POST", "/storage/v1/b?project=" + PercentEncode(project), DumpJson(resource))
      .status();
}

StatusOr<bool> StorageClient::EnsureBucket(const std::string& bucket) {
  if (IsGoogle()) return false;
  Status made = connection_->Call("POST", "/storage/v1/b", DumpJson({{"name", bucket}})).status();
  if (made.ok() || absl::IsAlreadyExists(made)) return made.ok();
  return made;
}

Status StorageClient::DeleteBucket(const std::string& bucket) {
  return connection_->Call("DELETE", "/storage/v1/b/" + bucket).status();
}

Status StorageClient::SetPrivate(const std::string& bucket, bool is_private,
                                 const std::string& owner) {
  Status made =
      connection_
          ->Call("POST", is_private ? "/storage/v1/b?predefinedAcl=private" : "/storage/v1/b",
                 DumpJson({{"name", bucket}}))
          .status();
  if (!absl::IsAlreadyExists(made) && (!made.ok() || owner.empty())) return made;
  Json bindings = Json::array();
  const auto bind = [&](const char* role, const std::string& member) {
    bindings.push_back({{"role", role}, {"members", Json::array({member})}});
  };
  if (!owner.empty()) bind("roles/storage.admin", "user:" + owner);
  if (!is_private) bind("roles/storage.objectAdmin", "allAuthenticatedUsers");
  return connection_
      ->Call("PUT", Format("/storage/v1/b/{}/iam", bucket), DumpJson({{"bindings", bindings}}))
      .status();
}

Status StorageClient::List(const std::string& bucket, const Query& query,
                           const std::function<Status(const ObjectSummary&)>& visit) {
  std::string token;
  size_t left = query.limit;
  const bool with_skipped = query.on_skipped && !IsGoogle();
  do {
    ASSIGN_OR_RETURN(
        const Json page,
        Get(Format("/storage/v1/b/{}/"
                   "o?prefix={}{}{}&delimiter={}&maxResults={}&"
                   "pageToken={}&fields=nextPageToken,prefixes,items({}){}",
                   bucket, PercentEncode(query.prefix),
                   query.glob.empty() ? "" : "&matchGlob=", PercentEncode(query.glob),
                   query.recursive ? "" : "%2F", std::min<size_t>(left, 1000), PercentEncode(token),
                   kFields, with_skipped ? "&includeSkipped=true" : "")));
    std::vector<ObjectSummary> found;
    for (const Json& object : JsonField(page, "items")) found.push_back(SummaryOf(object));
    for (const Json& prefix : JsonField(page, "prefixes"))
      found.push_back({.name = prefix, .is_prefix = true});
    std::ranges::sort(found, {}, &ObjectSummary::name);
    for (const ObjectSummary& summary : found) RETURN_IF_ERROR(visit(summary));
    for (const Json& skipped : JsonField(page, "skipped")) {
      if (!with_skipped) break;
      query.on_skipped({.name = JsonString(skipped, "name"),
                        .reason = JsonString(skipped, "reason"),
                        .has_content = JsonField(skipped, "hasContent") == true});
    }
    left -= std::min(left, found.size());
    token = JsonString(page, "nextPageToken");
  } while (!token.empty() && left > 0);
  return OkStatus();
}

StatusOr<ObjectSummary> StorageClient::Stat(const resource::ObjectUri& uri) {
  ASSIGN_OR_RETURN(const Json object,
                   Get(Format("/storage/v1/{}?fields={}", ObjectPath(uri), kFields)));
  return SummaryOf(object);
}

StatusOr<ObjectSummary> StorageClient::StatContent(const resource::ObjectUri& uri) {
  ASSIGN_OR_RETURN(const Json object, Get(Format("/storage/v1/{}?fields={},crc32c,contentEncoding",
                                                 ObjectPath(uri), kFields)));
  return SummaryOf(object);
}

Status StorageClient::Read(const std::string& bucket, const ObjectSummary& object, int64_t begin,
                           int64_t end, const std::function<Status(std::string_view)>& take) {
  const std::string url =
      Format("/download/storage/v1/{}?alt=media&generation={}",
             ObjectPath({.bucket = bucket, .object = object.name}), object.generation);
  while (begin < end) {
    const int64_t first = begin;
    const auto check_range = [&](const http::ClientResponse& head) {
      return head.status == 206 || first == 0
                 ? OkStatus()
                 : DataLoss("Cloud Storage ignored the range asked of {}.", object.name);
    };
    const auto count = [&](std::string_view bytes) {
      begin += std::ssize(bytes);
      return take(bytes);
    };
    // The bytes as they are stored: a range of an object that is unpacked on the way is ignored.
    Status sent = connection_
                      ->Send({.url = url,
                              .headers = {Format("Range: bytes={}-{}", first, end - 1),
                                          "Accept-Encoding: gzip"},
                              .download = count,
                              .on_head = check_range})
                      .status();
    if (!sent.ok() && (!absl::IsUnavailable(sent) || begin == first)) return sent;
    if (begin == first) return DataLoss("{} is shorter than it was.", object.name);
  }
  return OkStatus();
}

Status StorageClient::Upload(int fd, const resource::ObjectUri& uri,
                             const std::function<void(int64_t)>& on_progress) {
  FileReader content(fd, IsGoogle() ? nullptr : on_progress);
  Json stored;
  if (IsGoogle()) {
    ASSIGN_OR_RETURN(stored, UploadResumably(*connection_, content, uri, on_progress));
  } else {
    ASSIGN_OR_RETURN(
        const http::ClientResponse answer,
        connection_->Send(
            {.method = "POST",
             .url = Format("/upload/storage/v1/b/{}/o?uploadType=media&name={}&fields={},crc32c",
                           uri.bucket, PercentEncode(uri.object), kFields),
             .upload = &content,
             .upload_size = content.Size()}));
    stored = ParseJsonObject(answer.body).value_or(Json());
  }
  const ObjectSummary object = SummaryOf(stored);
  if (object.crc32c.empty() || object.crc32c == content.Crc32c()) return OkStatus();
  const Status deleted = connection_
                             ->Call("DELETE", Format("/storage/v1/{}?ifGenerationMatch={}",
                                                     ObjectPath(uri), object.generation))
                             .status();
  return DataLoss("gs://{}/{} was damaged on its way: its CRC32C is {}, where {} was sent. {}",
                  uri.bucket, uri.object, object.crc32c, content.Crc32c(),
                  deleted.ok() ? "It is deleted. Try again." : "Delete it, and try again.");
}

Status StorageClient::DownloadFromGoogle(const resource::ObjectUri& uri, int fd) {
  ASSIGN_OR_RETURN(const ObjectSummary object, StatContent(uri));
  ObjectWriter writer(uri, fd);
  writer.Expect(object.crc32c, object.is_gzipped);
  RETURN_IF_ERROR(Read(uri.bucket, object, 0, object.size,
                       [&](std::string_view bytes) { return writer.Write(bytes); }));
  return writer.Finish();
}

Status StorageClient::Download(const resource::ObjectUri& uri, int fd) {
  if (IsGoogle()) return DownloadFromGoogle(uri, fd);
  ObjectWriter writer(uri, fd);
  std::optional<int64_t> generation;
  const auto read_head = [&](const http::ClientResponse& head) {
    generation = ParseInt(Lookup(head.headers, "x-goog-generation"));
    const bool is_gzipped = Lookup(head.headers, "content-encoding") == "gzip";
    // The hash is of the bytes as they are stored.
    const bool is_as_stored =
        is_gzipped || Lookup(head.headers, "x-goog-stored-content-encoding") != "gzip";
    const std::string hashes = is_as_stored ? Lookup(head.headers, "x-goog-hash") : "";
    writer.Expect(std::string(Cut(Cut(hashes, "crc32c=").second, ",").first), is_gzipped);
    return OkStatus();
  };
  Status sent = connection_
                    ->Send({.url = Format("/download/storage/v1/{}?alt=media", ObjectPath(uri)),
                            .headers = {"Accept-Encoding: gzip"},
                            .download = [&](std::string_view bytes) { return writer.Write(bytes); },
                            .on_head = read_head})
                    .status();
  if (!absl::IsUnavailable(sent)) return sent.ok() ? writer.Finish() : sent;
  // Once it has begun to send, the service can tell of a change only by hanging up.
  const StatusOr<ObjectSummary> now = Stat(uri);
  if (now.ok() ? now->generation == generation : !absl::IsNotFound(now.status())) return sent;
  if (!generation) return Aborted("{}", MessageOf(sent));
  return Aborted("gs://{}/{} changed while it was read. Try again when its writer has finished.",
                 uri.bucket, uri.object);
}

Status StorageClient::Copy(const resource::ObjectUri& from, const resource::ObjectUri& to) {
  // Between locations, Google copies a large object a part at a time.
  const std::string path = Format("/storage/v1/{}/rewriteTo/{}?fields=done,rewriteToken",
                                  ObjectPath(from), ObjectPath(to));
  for (std::string token;;) {
    ASSIGN_OR_RETURN(const Json answer, connection_->Call("POST", path + token, "{}"));
    if (JsonString(answer, "rewriteToken").empty()) return OkStatus();
    token = "&rewriteToken=" + PercentEncode(JsonString(answer, "rewriteToken"));
  }
}

Status StorageClient::Delete(const resource::ObjectUri& uri) {
  return connection_->Call("DELETE", "/storage/v1/" + ObjectPath(uri)).status();
}

Status StorageClient::DeleteFolder(const resource::ObjectUri& prefix) {
  return connection_
      ->Call("POST", Format("/storage/v1/b/{}/deleteRecursive?prefix={}", prefix.bucket,
                            PercentEncode(prefix.object)))
      .status();
}

// A proxy's redirection, or an answer with no body, must not pass for an empty listing or object.
StatusOr<Json> StorageClient::Get(const std::string& path) {
  ASSIGN_OR_RETURN(const http::ClientResponse response, connection_->Send({.url = path}));
  StatusOr<Json> answer = ParseJsonObject(response.body);
  if (response.status == 200 && answer.ok()) return answer;
  return Unavailable("The answer to GET {} is not Cloud Storage's: status {}, {}.",
                     Cut(path, "?").first, response.status, Quoted(Trim(response.body)));
}

}  // namespace shunter::client
