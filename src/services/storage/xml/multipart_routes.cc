#include <algorithm>

#include "base/encoding.h"
#include "services/storage/conditions.h"
#include "services/storage/wire.h"
#include "services/storage/xml/document.h"
#include "services/storage/xml/routes.h"

namespace shunter::storage::xml {
namespace {

MultipartUploads::Name UploadNamedBy(const Call& call) {
  return {.bucket = call.bucket, .object = call.object, .id = call.request.Query("uploadId")};
}

// Google has neither in multipart uploads.
Status RefuseConditionsAndCopies(const http::Request& request) {
  for (const auto& [name, value] : request.headers) {
    if (name.starts_with("x-goog-if-") || name.starts_with("if-") || name == "x-goog-copy-source") {
      return WithXmlCode("NotImplemented",
                         InvalidArgument("A multipart upload cannot have the header {}.", name));
    }
  }
  return OkStatus();
}

StatusOr<int64_t> PartNumber(std::string_view text) {
  const int64_t number = ParseInt(Trim(text)).value_or(0);
  if (number >= 1 && number <= MultipartUploads::kMaxParts) return number;
  return InvalidArgument("A part's number must be 1 to {}, not {}.", MultipartUploads::kMaxParts,
                         Quoted(text));
}

std::string QuotedETag(const std::string& etag) { return Format("\"{}\"", etag); }

// Those that follow the request's two markers.
std::vector<MultipartUploads::Upload> UploadsAfterMarkers(const Call& call) {
  std::vector<MultipartUploads::Upload> uploads = call.backend.multipart.List(call.bucket);
  const std::string key = call.request.Query("key-marker");
  const std::string id = call.request.Query("upload-id-marker");
  // If the marked upload has ended, the others of its object come again, rather than never.
  const auto marked = std::ranges::find(uploads, id, &MultipartUploads::Upload::id);
  if (marked != uploads.end()) uploads.erase(uploads.begin(), marked + 1);
  std::erase_if(uploads, [&](const MultipartUploads::Upload& upload) {
    const std::string name = upload.order.Name();
    return name < key || (name == key && id.empty()) ||
           !name.starts_with(call.request.Query("prefix"));
  });
  return uploads;
}

}  // namespace

Answer BeginMultipart(const Call& call) {
  RETURN_IF_ERROR(RefuseConditionsAndCopies(call.request));
  ASSIGN_OR_RETURN(const Bucket bucket, call.OpenBucket());
  ASSIGN_OR_RETURN(const UploadOrder order, call.OrderFromHeaders(bucket));
  call.backend.resumable.DropExpired();
  ASSIGN_OR_RETURN(const std::string id, call.backend.multipart.Begin(bucket, order));
  pugi::xml_document document;
  AddRoot(document, "InitiateMultipartUploadResult", kS3Namespace,
          {{"Bucket", call.bucket}, {"Key", call.object}, {"UploadId", id}});
  return Respond(document);
}

Answer PutPart(const Call& call) {
  RETURN_IF_ERROR(RefuseConditionsAndCopies(call.request));
  ASSIGN_OR_RETURN(const int64_t number, PartNumber(call.request.Query("partNumber")));
  ASSIGN_OR_RETURN(const Bucket bucket, call.OpenBucket());
  RETURN_IF_ERROR(call.backend.multipart.Find(UploadNamedBy(call)).status());
  // What this request promises of its body is checked as for a whole object.
  ASSIGN_OR_RETURN(UploadOrder promised, call.OrderFromHeaders(bucket));
  promised.resource["md5Hash"] = call.request.Header("content-md5");
  promised.ExpectHashes(call.request);
  ASSIGN_OR_RETURN(const auto content, call.backend.buckets->Stage(bucket, /*with_md5=*/true));
  RETURN_IF_ERROR(promised.Receive(*call.request.body, *content));
  RETURN_IF_ERROR(promised.Verify(*content));
  const Hashes hashes = content->ContentHashes();
  RETURN_IF_ERROR(call.backend.multipart.PutPart(UploadNamedBy(call), number, *content));
  return http::Response{.headers = {{"ETag", QuotedETag(HexEncode(hashes.md5))},
                                    {"X-Goog-Hash", HashHeader(hashes)}}};
}

Answer ListParts(const Call& call) {
  ASSIGN_OR_RETURN(const size_t limit, PageSizeOf(call.request, "max-parts"));
  ASSIGN_OR_RETURN(const auto marker, NumberParameter(call.request.query, "part-number-marker"));
  const int64_t after = std::max<int64_t>(marker.value_or(0), 0);
  ASSIGN_OR_RETURN(auto parts,
                   call.backend.multipart.ListParts(UploadNamedBy(call), after, limit + 1));
  const bool truncated = parts.size() > limit;
  if (truncated) parts.pop_back();
  pugi::xml_document document;
  pugi::xml_node root = AddRoot(
      document, "ListPartsResult", kS3Namespace,
      {{"Bucket", call.bucket},
       {"Key", call.object},
       {"UploadId", call.request.Query("uploadId")},
       {"PartNumberMarker", std::to_string(after)},
       {"NextPartNumberMarker", std::to_string(parts.empty() ? after : parts.back().number)},
       {"MaxParts", std::to_string(limit)},
       {"IsTruncated", truncated ? "true" : "false"}});
  for (const MultipartUploads::Part& part : parts) {
    AddFields(root.append_child("Part"), {{"PartNumber", std::to_string(part.number)},
                                          {"LastModified", FormatTimestamp(part.time)},
                                          {"ETag", QuotedETag(part.etag)},
                                          {"Size", std::to_string(part.size)}});
  }
  return Respond(document);
}

Answer CompleteMultipart(const Call& call) {
  RETURN_IF_ERROR(RefuseConditionsAndCopies(call.request));
  RETURN_IF_ERROR(call.OpenBucket().status());
  pugi::xml_document asked;
  ASSIGN_OR_RETURN(const pugi::xml_node root,
                   ReadBody(call.request, "CompleteMultipartUpload", asked));
  std::vector<MultipartUploads::Part> parts;
  for (const pugi::xml_node part : root.children("Part")) {
    ASSIGN_OR_RETURN(const int64_t number, PartNumber(TextOf(part.child("PartNumber"))));
    parts.push_back(
        {.number = number, .etag = ReplaceAll(Trim(TextOf(part.child("ETag"))), "\"", "")});
  }
  if (parts.empty()) return Malformed("it must list at least one part");
  ASSIGN_OR_RETURN(const Object object,
                   call.backend.multipart.Complete(UploadNamedBy(call), parts, call.request));
  pugi::xml_document document;
  AddRoot(document, "CompleteMultipartUploadResult", kS3Namespace,
          {{"Location", call.request.Origin() + call.request.path},
           {"Bucket", call.bucket},
           {"Key", call.object},
           {"ETag", XmlETagOf(object)}});
  http::Response response = Respond(document);
  AddVersionHeaders(object, Api::kXml, response);
  return response;
}

Answer AbortMultipart(const Call& call) {
  RETURN_IF_ERROR(call.backend.multipart.Abort(UploadNamedBy(call)));
  return http::Response{.status = 204};
}

Answer ListMultipartUploads(const Call& call) {
  RETURN_IF_ERROR(call.OpenBucket().status());
  for (const char* name : {"delimiter", "encoding-type"}) {
    if (!call.request.Query(name).empty())
      return InvalidArgument("shunter lists multipart uploads without {}. Leave it out.", name);
  }
  ASSIGN_OR_RETURN(const size_t limit, PageSizeOf(call.request, "max-uploads"));
  std::vector<MultipartUploads::Upload> uploads = UploadsAfterMarkers(call);
  const bool truncated = limit > 0 && uploads.size() > limit;
  uploads.resize(std::min(uploads.size(), limit));
  pugi::xml_document document;
  pugi::xml_node root = AddRoot(document, "ListMultipartUploadsResult", kS3Namespace,
                                {{"Bucket", call.bucket},
                                 {"KeyMarker", call.request.Query("key-marker")},
                                 {"UploadIdMarker", call.request.Query("upload-id-marker")},
                                 {"NextKeyMarker", truncated ? uploads.back().order.Name() : ""},
                                 {"NextUploadIdMarker", truncated ? uploads.back().id : ""},
                                 {"MaxUploads", std::to_string(limit)},
                                 {"IsTruncated", truncated ? "true" : "false"}});
  for (const MultipartUploads::Upload& upload : uploads) {
    AddFields(root.append_child("Upload"), {{"Key", upload.order.Name()},
                                            {"UploadId", upload.id},
                                            {"Initiated", FormatTimestamp(upload.start_time)}});
  }
  return Respond(document);
}

}  // namespace shunter::storage::xml
