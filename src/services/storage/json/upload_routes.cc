#include "net/http/multipart.h"
#include "services/storage/json/json_api.h"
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

StatusOr<UploadOrder> JsonApi::OrderOf(const Bucket& bucket, Json resource,
                                       const http::Request& request,
                                       const std::string& content_type) const {
  const auto default_to = [&](const char* key, const std::string& value) {
    if (JsonString(resource, key).empty() && !value.empty()) resource[key] = value;
  };
  if (const std::string name = request.Query("name"); !name.empty()) resource["name"] = name;
  default_to("contentType", content_type);
  default_to("contentEncoding", request.Query("contentEncoding"));
  return UploadOrder::Make(*backend_.buckets, backend_.objects, bucket, std::move(resource),
                           request);
}

JsonApi::Answer JsonApi::Upload(const Call& call) const {
  const http::Request& request = call.request;
  if (request.method == "DELETE") return InvalidArgument("The object's name is missing.");
  ASSIGN_OR_RETURN(const Bucket bucket, backend_.buckets->Open(call.names[0]));
  const std::string type = request.Query("uploadType");

  if (type == "resumable") {
    ASSIGN_OR_RETURN(Json resource, request.ReadJson());
    ASSIGN_OR_RETURN(const UploadOrder order, OrderOf(bucket, std::move(resource), request,
                                                      request.Header("x-upload-content-type")));
    ASSIGN_OR_RETURN(const std::string id,
                     backend_.resumable.Begin(order, Api::kJson, call.client.member));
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
    ASSIGN_OR_RETURN(UploadOrder order, OrderOf(bucket, std::move(resource), request,
                                                Lookup(headers, "content-type")));
    LastPart content(&parts);
    return StoreBody(bucket, std::move(order), content, request);
  }
  if (!type.empty() && type != "media") {
    return InvalidArgument("uploadType must be media, multipart or resumable, not {}.",
                           Quoted(type));
  }
  ASSIGN_OR_RETURN(UploadOrder order,
                   OrderOf(bucket, Json::object(), request, request.Header("content-type")));
  return StoreBody(bucket, std::move(order), *request.body, request);
}

JsonApi::Answer JsonApi::StoreBody(const Bucket& bucket, UploadOrder order, http::Reader& body,
                                   const http::Request& request) const {
  order.ExpectHashes(request);
  ASSIGN_OR_RETURN(const Object object,
                   order.FulfilFrom(body, *backend_.buckets, backend_.objects, bucket));
  return http::JsonResponse(ObjectJson(object, request.Origin()));
}

}  // namespace shunter::storage
