#include "net/http/multipart.h"
#include "services/storage/storage_api.h"
#include "services/storage/wire.h"

namespace shunter::storage {
namespace {

// The content part of a multipart upload. Its end is an error unless the body ends there too.
class LastPart final : public http::Reader {
 public:
  explicit LastPart(http::MultipartReader* parts) : parts_(parts) {}

  StatusOr<size_t> Read(std::span<char> buffer) override {
    ASSIGN_OR_RETURN(const size_t count, parts_->Read(buffer));
    if (count > 0) return count;
    ASSIGN_OR_RETURN(const auto another, parts_->NextPart());
    if (another) return InvalidArgument("A multipart upload has two parts, and this one has more.");
    return 0;
  }

 private:
  http::MultipartReader* parts_;
};

StatusOr<StringMap> RequiredPart(http::MultipartReader& parts) {
  ASSIGN_OR_RETURN(std::optional<StringMap> headers, parts.NextPart());
  if (!headers)
    return InvalidArgument("A multipart upload has two parts: the metadata and the content.");
  return *std::move(headers);
}

}  // namespace

StorageApi::Answer StorageApi::Upload(const Call& call) {
  const http::Request& request = call.request;
  if (const std::string id = request.Query("upload_id"); !id.empty())
    return resumable_.Continue(id, request);
  if (request.method == "DELETE") return InvalidArgument("The object's name is missing.");
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(call.names[0]));
  const std::string type = request.Query("uploadType");

  if (type == "resumable") {
    ASSIGN_OR_RETURN(Json resource, request.ReadJson());
    ASSIGN_OR_RETURN(const UploadOrder order,
                     UploadOrder::Make(bucket.Name(), std::move(resource), request.query,
                                       request.Header("x-upload-content-type")));
    ASSIGN_OR_RETURN(const std::string id, resumable_.Begin(order));
    return http::Response{
        .headers = {
            {"Location", Format("{}/upload/storage/v1/b/{}/o?uploadType=resumable&upload_id={}",
                                request.Origin(), bucket.Name(), id)},
            {"X-GUploader-UploadID", id}}};
  }
  if (type == "multipart") {
    ASSIGN_OR_RETURN(const std::string boundary,
                     http::MultipartReader::BoundaryOf(request.Header("content-type")));
    http::MultipartReader parts(request.body, boundary);
    RETURN_IF_ERROR(RequiredPart(parts).status());
    ASSIGN_OR_RETURN(Json resource, (http::Request{.body = &parts}.ReadJson()));
    ASSIGN_OR_RETURN(const StringMap headers, RequiredPart(parts));
    ASSIGN_OR_RETURN(UploadOrder order,
                     UploadOrder::Make(bucket.Name(), std::move(resource), request.query,
                                       Lookup(headers, "content-type")));
    LastPart content(&parts);
    return StoreBody(bucket, std::move(order), content, request);
  }
  if (!type.empty() && type != "media") {
    return InvalidArgument("uploadType must be media, multipart or resumable, not {}.",
                           Quoted(type));
  }
  ASSIGN_OR_RETURN(UploadOrder order,
                   UploadOrder::Make(bucket.Name(), Json::object(), request.query,
                                     request.Header("content-type")));
  return StoreBody(bucket, std::move(order), *request.body, request);
}

StorageApi::Answer StorageApi::StoreBody(const Bucket& bucket, UploadOrder order,
                                         http::Reader& body, const http::Request& request) {
  order.ExpectHashes(request.Header("x-goog-hash"));
  ASSIGN_OR_RETURN(const auto content, buckets_->Stage(bucket, order.NeedsMd5()));
  RETURN_IF_ERROR(content->AppendAll(body));
  ASSIGN_OR_RETURN(const Object object, order.Fulfil(objects_, bucket, *content));
  return http::JsonResponse(ObjectJson(object, request.Origin()));
}

}  // namespace shunter::storage
