#include "objects/resumable_uploads.h"

#include <sys/stat.h>

#include <array>
#include <chrono>

#include "base/clock.h"
#include "base/crypto.h"
#include "objects/wire.h"

namespace shunter::objects {
namespace {

constexpr std::string_view kSessionSuffix = ".session";
constexpr size_t kIdBytes = 16;
constexpr Nanos kSessionLifetime = 7 * kDay;
constexpr Nanos kIdleTime = 10 * kMinute;

// A Content-Range header: `bytes FIRST-LAST/TOTAL`, where `*` may stand for either part.
struct Piece {
  // Absent if the request carries no content.
  std::optional<int64_t> first;
  std::optional<int64_t> total;
  // The object ends where this request's body does.
  bool runs_to_end = false;
};

StatusOr<Piece> PieceOf(const std::string& header) {
  if (header.empty()) return Piece{.first = 0, .runs_to_end = true};
  std::string_view text = header;
  const bool has_unit = ConsumePrefix(text, "bytes ");
  const auto [range, total] = Cut(text, "/");
  const auto [first, last] = Cut(range, "-");
  const Piece piece{.first = ParseInt(first), .total = ParseInt(total), .runs_to_end = last == "*"};
  if (has_unit && (range == "*" || IsDigits(first)) && (total == "*" || piece.total >= 0))
    return piece;
  return InvalidArgument("Cannot read the Content-Range {}.", Quoted(header));
}

// A client that lost an answer sends again what we already have.
Status Skip(http::Reader& body, int64_t count) {
  std::array<char, 16384> skipped{};
  for (size_t got = 1; count > 0 && got > 0; count -= static_cast<int64_t>(got)) {
    ASSIGN_OR_RETURN(got,
                     body.Read(std::span(skipped).first(std::min<size_t>(count, skipped.size()))));
  }
  return OkStatus();
}

int64_t InodeOf(int file) {
  struct stat info{};
  return fstat(file, &info) == 0 ? static_cast<int64_t>(info.st_ino) : 0;
}

Status NoSuchSession() {
  return NotFound("No such upload. It was cancelled, or is over a week old.");
}

}  // namespace

StatusOr<std::string> ResumableUploads::Begin(const UploadOrder& order) {
  DropExpired();
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(order.bucket));
  // Checked again at the end; this spares the client from sending it all first.
  ASSIGN_OR_RETURN(const Preconditions conditions, PreconditionsOf(order.query));
  const StatusOr<OpenedObject> current = objects_->Open(bucket, order.Name(), {});
  RETURN_IF_ERROR(conditions.Check(current.ok() ? &current->object : nullptr));

  std::string id = RandomHex(kIdBytes);
  const std::string path = Format("{}/{}.part", buckets_->StagingFolder(bucket), id);
  ASSIGN_OR_RETURN(const auto content,
                   StagedFile::Open(path, StagedFile::Lifetime::kResumable, /*with_md5=*/false));
  RETURN_IF_ERROR(
      Save(id, {.order = order, .content_path = path, .content_inode = InodeOf(content->File())}));
  return id;
}

StatusOr<http::Response> ResumableUploads::Continue(const std::string& id,
                                                    const http::Request& request) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Session> session, Find(id));
  const std::unique_lock lock(session->in_use, std::chrono::seconds(10));
  if (!lock) return Unavailable("Another request is still sending to this upload.");
  if (session->dropped) return NoSuchSession();
  if (!session->result.is_null()) return http::JsonResponse(session->result);
  if (request.method == "DELETE") {
    Drop(id, *session);
    return http::Response{.status = 499};
  }

  ASSIGN_OR_RETURN(const Piece piece, PieceOf(request.Header("content-range")));
  if (!session->content) {
    if (session->content_inode != 0 && !Exists(session->content_path)) {
      ASSIGN_OR_RETURN(const Object object, FindPublished(*session));
      return Conclude(id, *session, object, request);
    }
    ASSIGN_OR_RETURN(session->content,
                     StagedFile::Open(session->content_path, StagedFile::Lifetime::kResumable,
                                      session->order.NeedsMd5()));
  }
  StagedFile& content = *session->content;
  if (piece.first > content.Size()) {
    return InvalidArgument("This piece starts at byte {}, but only {} have arrived.",
                           piece.first.value_or(0), content.Size());
  }
  if (piece.first) {
    RETURN_IF_ERROR(Skip(*request.body, content.Size() - *piece.first));
    RETURN_IF_ERROR(content.AppendAll(*request.body));
  }
  if (piece.total && *piece.total < content.Size()) {
    return InvalidArgument("The upload is said to have {} bytes, but {} have arrived.",
                           *piece.total, content.Size());
  }
  if (piece.total ? piece.total == content.Size() : piece.runs_to_end)
    return Finish(id, *session, request);

  RETURN_IF_ERROR(content.Sync());
  http::Response progress{.status = 308};
  if (content.Size() > 0) progress.headers = {{"Range", Format("bytes=0-{}", content.Size() - 1)}};
  return progress;
}

StatusOr<http::Response> ResumableUploads::Finish(const std::string& id, Session& session,
                                                  const http::Request& request) {
  session.order.ExpectHashes(request.Header("x-goog-hash"));
  const StatusOr<Bucket> bucket = buckets_->Open(session.order.bucket);
  const StatusOr<Object> object =
      bucket.ok() ? session.order.Fulfil(*objects_, *bucket, *session.content) : bucket.status();
  if (!object.ok()) {
    Drop(id, session);
    return object.status();
  }
  return Conclude(id, session, *object, request);
}

StatusOr<Object> ResumableUploads::FindPublished(const Session& session) const {
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(session.order.bucket));
  StatusOr<OpenedObject> found = objects_->Open(bucket, session.order.Name(), {});
  if (!found.ok() || InodeOf(found->file.Get()) != session.content_inode) return NoSuchSession();
  Object object = std::move(found->object);
  // Its attributes are recorded after the move.
  if (object.facts.attributes_json().empty()) {
    ASSIGN_OR_RETURN(const Json given, WritableAttributes(session.order.resource));
    ASSIGN_OR_RETURN(
        object, objects_->Update(bucket, object.name, {.generation = object.facts.generation()},
                                 [&](Json& kept) { kept.merge_patch(given); }));
  }
  objects_->AddHashes(bucket, {&object, 1}, {.crc32c = true, .md5 = session.order.NeedsMd5()});
  return object;
}

http::Response ResumableUploads::Conclude(const std::string& id, Session& session,
                                          const Object& object,
                                          const http::Request& request) const {
  session.content.reset();
  session.result = ObjectJson(object, request.Origin());
  LogIfError(Save(id, session));
  LogIfError(RemoveTree(session.content_path));  // It is still there if the object is a folder.
  return http::JsonResponse(session.result);
}

std::string ResumableUploads::FileOf(const std::string& id) const {
  return Format("{}/{}{}", folder_, id, kSessionSuffix);
}

Status ResumableUploads::Save(const std::string& id, const Session& session) const {
  const Json record = {{"bucket", session.order.bucket}, {"resource", session.order.resource},
                       {"query", session.order.query},   {"content", session.content_path},
                       {"result", session.result},       {"saved", NowNanos()},
                       {"inode", session.content_inode}};
  return ReplaceFile(FileOf(id), DumpJson(record), Durability::kSurvivesPowerLoss);
}

StatusOr<std::shared_ptr<ResumableUploads::Session>> ResumableUploads::Load(
    const std::string& id) const {
  if (id.size() != 2 * kIdBytes || id.find_first_not_of("0123456789abcdef") != std::string::npos)
    return NoSuchSession();
  const StatusOr<Json> record = ParseJsonObject(ReadFile(FileOf(id)).value_or(""));
  if (!record.ok()) return NoSuchSession();
  auto session = std::make_shared<Session>();
  session->order = {.bucket = JsonString(*record, "bucket"),
                    .resource = JsonField(*record, "resource"),
                    .query = JsonField(*record, "query").get<StringMap>()};
  session->content_path = JsonString(*record, "content");
  session->content_inode = JsonInt(*record, "inode");
  session->result = JsonField(*record, "result");
  session->last_used = JsonInt(*record, "saved");
  return session;
}

StatusOr<std::shared_ptr<ResumableUploads::Session>> ResumableUploads::Find(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const Nanos now = NowNanos();
  // Only this map's reference is left to a session that no request is using.
  std::erase_if(sessions_, [&](const auto& entry) {
    const auto& session = entry.second;
    return session.use_count() == 1 && now - session->last_used > kIdleTime;
  });
  if (!sessions_.contains(id)) {
    ASSIGN_OR_RETURN(auto loaded, Load(id));
    sessions_[id] = std::move(loaded);
  }
  sessions_[id]->last_used = now;
  return sessions_[id];
}

void ResumableUploads::Drop(const std::string& id, Session& session) const {
  session.dropped = true;
  session.content.reset();
  LogIfError(RemoveTree(session.content_path));
  LogIfError(RemoveTree(FileOf(id)));
}

void ResumableUploads::DropExpired() {
  const std::scoped_lock lock(mutex_);
  const Nanos now = NowNanos();
  if (now - last_sweep_ < kHour) return;
  last_sweep_ = now;
  for (const std::string& file : ListFolder(folder_).value_or(Strings())) {
    const std::string id(Cut(file, ".").first);
    if (!file.ends_with(kSessionSuffix) || sessions_.contains(id)) continue;
    const auto session = Load(id);
    if (session.ok() && now - (*session)->last_used > kSessionLifetime) Drop(id, **session);
  }
}

}  // namespace shunter::objects
