#include "services/storage/multipart_uploads.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <tuple>

#include "base/encoding.h"
#include "services/storage/errors.h"
#include "services/storage/upload_id.h"

namespace shunter::storage {
namespace {

using Upload = MultipartUploads::Upload;

constexpr std::string_view kRecordSuffix = ".multipart";
// A part's file is its content and then its MD5, so that one rename replaces both.
constexpr int64_t kMd5Size = 16;

Status NoSuchUpload() {
  return WithXmlCode("NoSuchUpload",
                     NotFound("No such multipart upload. It was completed or aborted, or left for "
                              "a week, or removed by `shunter gc`."));
}

// The names sort as the numbers do.
std::string PathOfPart(const Upload& upload, int64_t number) {
  return Format("{}/{:05}", upload.parts_folder, number);
}

struct OpenedPart {
  MultipartUploads::Part part;
  Fd file;
};

StatusOr<OpenedPart> OpenPart(const Upload& upload, int64_t number) {
  const std::string path = PathOfPart(upload, number);
  ASSIGN_OR_RETURN(Fd file, Open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  struct stat info{};
  if (fstat(file.Get(), &info) != 0) return SystemError("Cannot examine {}", path);
  const int64_t size = info.st_size - kMd5Size;
  ASSIGN_OR_RETURN(const std::string md5, ReadAt(file.Get(), size, kMd5Size));
  return OpenedPart{.part = {.number = number,
                             .etag = HexEncode(md5),
                             .size = size,
                             .time = NanosOf(info.st_mtim)},
                    .file = std::move(file)};
}

Status CheckParts(const Upload& upload, const std::vector<MultipartUploads::Part>& parts) {
  const auto out_of_order = [](const auto& a, const auto& b) { return a.number >= b.number; };
  if (std::ranges::adjacent_find(parts, out_of_order) != parts.end()) {
    return WithXmlCode("InvalidPartOrder",
                       InvalidArgument("List the parts once each, by rising number."));
  }
  for (const MultipartUploads::Part& wanted : parts) {
    const StatusOr<OpenedPart> opened = OpenPart(upload, wanted.number);
    RETURN_IF_ERROR(UnlessNotFound(opened.status()));
    if (!opened.ok() || opened->part.etag != wanted.etag) {
      return WithXmlCode("InvalidPart",
                         InvalidArgument("No part {} with the ETag {} has been uploaded.",
                                         wanted.number, Quoted(wanted.etag)));
    }
    if (&wanted != &parts.back() && opened->part.size < MultipartUploads::kMinPartSize) {
      return WithXmlCode("EntityTooSmall",
                         InvalidArgument("Part {} has {}. Each part but the last needs 5 MiB.",
                                         wanted.number, Counted(opened->part.size, "byte")));
    }
  }
  return OkStatus();
}

Status AppendPart(const Upload& upload, int64_t number, StagedFile& content) {
  ASSIGN_OR_RETURN(const OpenedPart opened, OpenPart(upload, number));
  size_t left = opened.part.size;
  return ForEachBlock(opened.file.Get(), [&](std::string_view block) {
    block = block.substr(0, left);
    left -= block.size();
    return content.Append(block);
  });
}

}  // namespace

class MultipartUploads::Turn {
 public:
  Turn(MultipartUploads* uploads, std::string id) : uploads_(uploads), id_(std::move(id)) {
    const MutexLock lock(uploads_->mutex_);
    while (!uploads_->busy_.insert(id_).second) uploads_->turn_ended_.Wait(uploads_->mutex_);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const MutexLock lock(uploads_->mutex_);
    uploads_->busy_.erase(id_);
    uploads_->turn_ended_.NotifyAll();
  }

 private:
  MultipartUploads* uploads_;
  std::string id_;
};

StatusOr<std::string> MultipartUploads::Begin(const Bucket& bucket,
                                              const UploadOrder& order) const {
  std::string id = NewUploadId();
  const std::string staging = buckets_->StagingFolder(bucket);
  Json record = {{"parts", Format("{}/{}.parts", staging, id)}, {"started", NowNanos()}};
  order.SaveIn(record);
  RETURN_IF_ERROR(MakeFolders(JsonString(record, "parts")));
  RETURN_IF_ERROR(SyncFolder(staging));
  RETURN_IF_ERROR(ReplaceFile(RecordOf(id), DumpJson(record), Durability::kSurvivesPowerLoss));
  return id;
}

StatusOr<MultipartUploads::Upload> MultipartUploads::Find(const Name& name) const {
  ASSIGN_OR_RETURN(Upload upload, Load(name.id));
  if (upload.order.bucket != name.bucket || upload.order.Name() != name.object)
    return NoSuchUpload();
  return upload;
}

std::vector<MultipartUploads::Upload> MultipartUploads::List(const std::string& bucket) const {
  std::vector<Upload> uploads;
  for (const std::string& file : ListFolder(folder_).value_or(Strings())) {
    if (!file.ends_with(kRecordSuffix)) continue;
    StatusOr<Upload> upload = Load(std::string(Cut(file, ".").first));
    if (upload.ok() && upload->order.bucket == bucket) uploads.push_back(*std::move(upload));
  }
  std::ranges::sort(uploads, {}, [](const Upload& upload) {
    return std::tuple(upload.order.Name(), upload.start_time, upload.id);
  });
  return uploads;
}

Status MultipartUploads::PutPart(const Name& name, int64_t number, StagedFile& content) {
  RETURN_IF_ERROR(content.Append(content.ContentHashes().md5));
  RETURN_IF_ERROR(content.Sync());
  const Turn turn(this, name.id);
  ASSIGN_OR_RETURN(const Upload upload, Find(name));
  if (std::rename(content.Path().c_str(), PathOfPart(upload, number).c_str()) != 0)
    return errno == ENOENT ? NoSuchUpload() : SystemError("Cannot keep part {}", number);
  return SyncFolder(upload.parts_folder);
}

StatusOr<std::vector<MultipartUploads::Part>> MultipartUploads::ListParts(const Name& name,
                                                                          int64_t after,
                                                                          size_t limit) const {
  ASSIGN_OR_RETURN(const Upload upload, Find(name));
  std::vector<Part> parts;
  for (const std::string& file : ListFolder(upload.parts_folder).value_or(Strings())) {
    const int64_t number = ParseInt(file).value_or(0);
    if (number <= after || parts.size() == limit) continue;
    ASSIGN_OR_RETURN(OpenedPart opened, OpenPart(upload, number));
    parts.push_back(std::move(opened.part));
  }
  return parts;
}

StatusOr<Object> MultipartUploads::Complete(const Name& name, const std::vector<Part>& parts,
                                            const http::Request& request) {
  const Turn turn(this, name.id);
  const std::string key = ObjectKey(name.bucket, name.object) + "\n" + name.id;
  if (const auto earlier = completed_.Find(key); earlier && earlier->parts == parts)
    return earlier->object;
  ASSIGN_OR_RETURN(Upload upload, Find(name));
  upload.order.ExpectHashes(request);
  RETURN_IF_ERROR(CheckParts(upload, parts));
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(name.bucket));
  ASSIGN_OR_RETURN(const auto content, buckets_->Stage(bucket, /*with_md5=*/false));
  for (const Part& part : parts) RETURN_IF_ERROR(AppendPart(upload, part.number, *content));
  ASSIGN_OR_RETURN(Object object, upload.order.Fulfil(*objects_, bucket, *content));
  constexpr size_t kCostOfAnEntry = 100;
  completed_.Put(key, {.parts = parts, .object = object}, kCostOfAnEntry + parts.size());
  LogIfError(Remove(upload));
  return object;
}

Status MultipartUploads::Abort(const Name& name) {
  const Turn turn(this, name.id);
  ASSIGN_OR_RETURN(const Upload upload, Find(name));
  return Remove(upload);
}

std::string MultipartUploads::RecordOf(std::string_view id) const {
  return Format("{}/{}{}", folder_, id, kRecordSuffix);
}

StatusOr<MultipartUploads::Upload> MultipartUploads::Load(const std::string& id) const {
  if (!IsUploadId(id)) return NoSuchUpload();
  const StatusOr<Json> record = ParseJsonObject(ReadFile(RecordOf(id)).value_or(""));
  if (!record.ok()) return NoSuchUpload();
  return Upload{.id = id,
                .order = UploadOrder::SavedIn(*record),
                .parts_folder = JsonString(*record, "parts"),
                .start_time = JsonInt(*record, "started")};
}

// The record goes first, so that a crash leaves no upload that lacks some of its parts.
Status MultipartUploads::Remove(const Upload& upload) const {
  RETURN_IF_ERROR(RemoveTree(RecordOf(upload.id)));
  return RemoveTree(upload.parts_folder);
}

}  // namespace shunter::storage
