#include "client/resumable_upload.h"

#include "base/encoding.h"
#include "client/backoff.h"

namespace shunter::client {
namespace {

// All but the last must be a multiple of 256 KiB.
constexpr size_t kChunkSize = size_t{8} << 20U;
constexpr int kIncomplete = 308;

// Returns its path.
StatusOr<std::string> OpenSession(Connection& connection, const resource::ObjectUri& uri) {
  ASSIGN_OR_RETURN(
      const http::ClientResponse opened,
      connection.Send({.method = "POST",
                       .url = Format("/upload/storage/v1/b/{}/o?uploadType=resumable&name={}",
                                     uri.bucket, PercentEncode(uri.object)),
                       .headers = {"Content-Type: application/json"},
                       .body = "{}"}));
  const std::string location = Lookup(opened.headers, "location");
  const std::string_view path = Cut(Cut(location, "://").second, "/").second;
  if (path.empty()) return Internal("Cloud Storage began no upload for {}.", uri.object);
  return Format("/{}", path);
}

// Says whether the content has ended.
StatusOr<bool> Fill(http::Reader& content, std::string& chunk) {
  size_t size = chunk.size();
  chunk.resize(kChunkSize);
  for (size_t count = 1; count > 0 && size < kChunkSize; size += count) {
    ASSIGN_OR_RETURN(count, content.Read(std::span(chunk).subspan(size)));
  }
  chunk.resize(size);
  return size < kChunkSize;
}

// What is said of the whole content, which is known only once it has ended.
struct Whole {
  std::string size = "*";
  std::string crc32c;
};

// With an empty chunk, it asks how much has arrived.
StatusOr<http::ClientResponse> Put(Connection& connection, const std::string& session,
                                   int64_t offset, std::string chunk, const Whole& whole) {
  const std::string range =
      chunk.empty() ? "*" : Format("{}-{}", offset, offset + std::ssize(chunk) - 1);
  const bool once = !chunk.empty();
  Strings headers = {Format("Content-Range: bytes {}/{}", range, whole.size),
                     "Content-Type: application/octet-stream"};
  // Cloud Storage then refuses damaged content, and keeps the object that it had.
  if (!whole.crc32c.empty()) headers.push_back("X-Goog-Hash: crc32c=" + whole.crc32c);
  return connection.Send({.method = "PUT",
                          .url = session,
                          .headers = std::move(headers),
                          .body = std::move(chunk),
                          .once = once});
}

}  // namespace

StatusOr<Json> UploadResumably(Connection& connection, HashedReader& content,
                               const resource::ObjectUri& uri,
                               const std::function<void(int64_t)>& on_progress) {
  ASSIGN_OR_RETURN(const std::string session, OpenSession(connection, uri));
  // What has been read and has not arrived, and where that begins.
  std::string chunk;
  int64_t offset = 0;
  bool ended = false;
  for (Backoff backoff;;) {
    if (!ended) {
      ASSIGN_OR_RETURN(ended, Fill(content, chunk));
    }
    const int64_t end = offset + std::ssize(chunk);
    const Whole whole =
        ended ? Whole{.size = std::to_string(end), .crc32c = content.Crc32c()} : Whole();
    StatusOr<http::ClientResponse> answer = Put(connection, session, offset, chunk, whole);
    if (absl::IsUnavailable(answer.status())) answer = Put(connection, session, offset, "", whole);
    RETURN_IF_ERROR(answer.status());

    const bool done = answer->status != kIncomplete;
    Json object = ParseJsonObject(answer->body).value_or(Json());
    const int64_t arrived =
        done ? JsonInt(object, "size")
             : ParseInt(Cut(Lookup(answer->headers, "range"), "-").second).value_or(-1) + 1;
    if (arrived < offset || arrived > end || (done && (arrived != end || !ended)))
      return DataLoss("Cloud Storage has {} bytes of {}, where {} were sent.", arrived, uri.object,
                      end);
    if (on_progress) on_progress(arrived);
    if (done) return object;
    if (arrived > offset) {
      backoff = {};
    } else if (backoff.IsSpent()) {
      return Unavailable("The upload of {} gets no further than byte {}.", uri.object, arrived);
    } else {
      SleepFor(backoff.Next());
    }
    chunk.erase(0, arrived - offset);
    offset = arrived;
  }
}

}  // namespace shunter::client
