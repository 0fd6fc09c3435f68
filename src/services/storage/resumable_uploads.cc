#include "services/storage/resumable_uploads.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "base/clock.h"
#include "services/storage/conditions.h"
#include "services/storage/object_name.h"
#include "services/storage/settings.h"
#include "services/storage/upload_id.h"
#include "services/storage/wire.h"

namespace shunter::storage {
namespace {

constexpr std::string_view kSessionSuffix = ".session";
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

http::Response Progress(int64_t size, const http::Request& request) {
  http::Response progress{.status = 308};
  if (size > 0) progress.headers = {{"Range", Format("bytes=0-{}", size - 1)}};
  // Go's HTTP client would take a 308 for a redirect.
  if (ToLower(request.Header("x-guploader-no-308")) == "yes") {
    progress.status = 200;
    progress.headers.emplace_back("X-Http-Status-Code-Override", "308");
  }
  return progress;
}

// A multipart upload's parts are in a folder.
int64_t BytesOnDisk(const std::string& path, const struct stat& info) {
  int64_t bytes = info.st_blocks * 512;
  for (const std::string& part : S_ISDIR(info.st_mode) ? PathsIn(path) : Strings()) {
    if (struct stat inner{}; lstat(part.c_str(), &inner) == 0) bytes += inner.st_blocks * 512;
  }
  return bytes;
}

int64_t InodeOf(int file) {
  struct stat info{};
  return fstat(file, &info) == 0 ? static_cast<int64_t>(info.st_ino) : 0;
}

// The files of one upload, whose names all begin with its id.
struct UploadFiles {
  Strings paths;
  int64_t bytes = 0;
  Nanos last_written = 0;
  // One is in the state folder. Otherwise another service that shares the bucket may own them.
  bool is_own = false;
};

std::map<std::string, UploadFiles> FilesByUpload(const Strings& folders,
                                                 const std::string& own_folder) {
  std::map<std::string, UploadFiles> uploads;
  for (const std::string& folder : folders) {
    for (const std::string& name : ListFolder(folder).value_or(Strings())) {
      const std::string path = Format("{}/{}", folder, name);
      struct stat info{};
      if (lstat(path.c_str(), &info) != 0) continue;
      UploadFiles& files = uploads[std::string(Cut(name, ".").first)];
      files.paths.push_back(path);
      files.bytes += BytesOnDisk(path, info);
      // A plain upload has no session that would show that its request is still under way.
      const Nanos grace = name.ends_with(kOneRequestSuffix) ? kHour : 0;
      files.last_written = std::max(files.last_written, NanosOf(info.st_mtim) + grace);
      files.is_own = files.is_own || folder == own_folder;
    }
  }
  return uploads;
}

Status NoSuchSession() {
  return WithXmlCode(
      "NoSuchUpload",
      NotFound(
          "No such upload. It was cancelled, or left for a week, or removed by `shunter gc`."));
}

}  // namespace

StatusOr<std::string> ResumableUploads::Begin(const UploadOrder& order, Api api,
                                              const std::string& member) {
  DropExpired();
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(order.bucket));
  // Checked again at the end; this spares the client from sending it all first.
  ASSIGN_OR_RETURN(const Preconditions conditions, PreconditionsOf(order.query));
  const StatusOr<OpenedObject> current = objects_->Open(
      bucket, order.Name(), {}, conditions.Any() ? Scrutiny::kContent : Scrutiny::kExistence);
  RETURN_IF_ERROR(conditions.Check(current.ok() ? &current->object : nullptr));

  std::string id = NewUploadId();
  // While it is held here, DropAbandoned() leaves its files alone.
  const auto session = std::make_shared<Session>();
  {
    const MutexLock lock(mutex_);
    ForgetIdleSessions();
    sessions_[id] = session;
  }
  const std::string path = Format("{}/{}.part", buckets_->StagingFolder(bucket), id);
  ASSIGN_OR_RETURN(const auto content,
                   StagedFile::Open(path, StagedFile::Lifetime::kResumable, /*with_md5=*/false));
  session->order = order;
  session->api = api;
  session->grant = {.member = member, .time = NowNanos()};
  session->content_path = path;
  session->content_inode = InodeOf(content->File());
  RETURN_IF_ERROR(Save(id, *session));
  return id;
}

std::optional<auth::Grant> ResumableUploads::GrantOf(const std::string& id) const {
  const StatusOr<std::shared_ptr<Session>> session = Load(id);
  if (!session.ok() || (*session)->grant.time == 0) return std::nullopt;
  return (*session)->grant;
}

std::string ResumableUploads::BucketOf(const std::string& id) const {
  const StatusOr<std::shared_ptr<Session>> session = Load(id);
  return session.ok() ? (*session)->order.bucket : "";
}

StatusOr<http::Response> ResumableUploads::Continue(const std::string& id,
                                                    const http::Request& request) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Session> session, Find(id));
  const std::unique_lock lock(session->in_use, std::chrono::seconds(10));
  if (!lock) return Unavailable("Another request is still sending to this upload.");
  if (session->dropped) return NoSuchSession();
  if (!session->result.is_null()) return Result(*session);
  if (request.method == "DELETE") {
    Drop(id, *session);
    return http::Response{.status = session->api == Api::kXml ? 204 : 499};
  }

  ASSIGN_OR_RETURN(const Piece piece, PieceOf(request.Header("content-range")));
  if (!session->content) {
    if (session->content_inode != 0 && WasMoved(*session)) {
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
  if (piece.first) RETURN_IF_ERROR(Receive(id, *session, *piece.first, *request.body));
  if (piece.total && *piece.total < content.Size()) {
    return InvalidArgument("The upload is said to have {} bytes, but {} have arrived.",
                           *piece.total, content.Size());
  }
  if (piece.total ? piece.total == content.Size() : piece.runs_to_end)
    return Finish(id, *session, request);

  RETURN_IF_ERROR(content.Sync());
  return Progress(content.Size(), request);
}

Status ResumableUploads::Receive(const std::string& id, Session& session, int64_t first,
                                 http::Reader& body) const {
  RETURN_IF_ERROR(Skip(body, session.content->Size() - first));
  Status received = session.order.Receive(body, *session.content);
  // A compressed piece shows at its end that it was damaged, when its bytes have been kept.
  if (absl::IsInvalidArgument(received)) Drop(id, session);
  return received;
}

StatusOr<http::Response> ResumableUploads::Finish(const std::string& id, Session& session,
                                                  const http::Request& request) {
  session.order.ExpectHashes(request);
  const StatusOr<Bucket> bucket = buckets_->Open(session.order.bucket);
  const StatusOr<Object> object =
      bucket.ok() ? session.order.Fulfil(*objects_, *bucket, *session.content) : bucket.status();
  if (!object.ok()) {
    Drop(id, session);
    return object.status();
  }
  return Conclude(id, session, *object, request);
}

bool ResumableUploads::WasMoved(const Session& session) const {
  if (!Exists(session.content_path)) return true;
  // After an exchange the staged name holds the object's previous content.
  const StatusOr<Bucket> bucket = buckets_->Open(session.order.bucket);
  const StatusOr<Bucket::Node> object =
      bucket.ok() ? bucket->FindFile(PathOfObject(session.order.Name()).value_or(""))
                  : bucket.status();
  return object.ok() && bucket->HasLastingInodes() &&
         InodeOf(object->fd.Get()) == session.content_inode;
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
  if (session.api == Api::kXml) {
    http::Response answer;
    AddVersionHeaders(object, Api::kXml, answer);
    session.result = answer.headers;
  } else {
    session.result = ObjectJson(object, request.Origin());
  }
  LogIfError(Save(id, session));
  LogIfError(RemoveTree(session.content_path));  // It is still there if the object is a folder.
  return Result(session);
}

http::Response ResumableUploads::Result(const Session& session) {
  if (session.api == Api::kJson) return http::JsonResponse(session.result);
  return {.headers = session.result.get<decltype(http::Response::headers)>()};
}

std::string ResumableUploads::FileOf(const std::string& id) const {
  return Format("{}/{}{}", folder_, id, kSessionSuffix);
}

Status ResumableUploads::Save(const std::string& id, const Session& session) const {
  Json record = {{"content", session.content_path}, {"inode", session.content_inode},
                 {"result", session.result},        {"saved", NowNanos()},
                 {"xml", session.api == Api::kXml}, {"member", session.grant.member},
                 {"started", session.grant.time}};
  session.order.SaveIn(record);
  return ReplaceFile(FileOf(id), DumpJson(record), Durability::kSurvivesPowerLoss);
}

StatusOr<std::shared_ptr<ResumableUploads::Session>> ResumableUploads::Load(
    const std::string& id) const {
  if (!IsUploadId(id)) return NoSuchSession();
  const StatusOr<Json> record = ParseJsonObject(ReadFile(FileOf(id)).value_or(""));
  if (!record.ok()) return NoSuchSession();
  auto session = std::make_shared<Session>();
  session->order = UploadOrder::SavedIn(*record);
  session->api = JsonField(*record, "xml") == true ? Api::kXml : Api::kJson;
  session->grant = {.member = JsonString(*record, "member"), .time = JsonInt(*record, "started")};
  session->content_path = JsonString(*record, "content");
  session->content_inode = JsonInt(*record, "inode");
  session->result = JsonField(*record, "result");
  return session;
}

StatusOr<std::shared_ptr<ResumableUploads::Session>> ResumableUploads::Find(const std::string& id) {
  const MutexLock lock(mutex_);
  ForgetIdleSessions();
  if (!sessions_.contains(id)) {
    ASSIGN_OR_RETURN(auto loaded, Load(id));
    sessions_[id] = std::move(loaded);
  }
  sessions_[id]->last_used = NowNanos();
  return sessions_[id];
}

void ResumableUploads::ForgetIdleSessions() {
  // Only this map's reference is left to a session that no request is using.
  std::erase_if(sessions_, [now = NowNanos()](const auto& entry) {
    const auto& session = entry.second;
    return session.use_count() == 1 && now - session->last_used > kIdleTime;
  });
}

void ResumableUploads::Drop(const std::string& id, Session& session) const {
  session.dropped = true;
  session.content.reset();
  LogIfError(RemoveTree(session.content_path));
  LogIfError(RemoveTree(FileOf(id)));
}

void ResumableUploads::DropExpired() {
  const Nanos now = NowNanos();
  if (now - last_sweep_ < kHour) return;
  last_sweep_ = now;
  DropAbandoned(/*cutoff=*/0, /*dry_run=*/false);
}

ResumableUploads::Freed ResumableUploads::DropAbandoned(Nanos cutoff, bool dry_run) {
  const Strings folders = buckets_->StagingFolders();
  const Nanos expiry = NowNanos() - kSessionLifetime;
  // No request can take up a session between the look at its files and their removal.
  const MutexLock lock(mutex_);
  Freed freed;
  for (const auto& [id, files] : FilesByUpload(folders, folder_)) {
    const auto session = sessions_.find(id);
    if (session != sessions_.end() && session->second.use_count() > 1) continue;
    if (files.last_written >= (files.is_own ? std::max(cutoff, expiry) : expiry)) continue;
    ++freed.count;
    freed.bytes += files.bytes;
    if (dry_run) continue;
    sessions_.erase(id);
    for (const std::string& path : files.paths) LogIfError(RemoveTree(path));
  }
  return freed;
}

}  // namespace shunter::storage
