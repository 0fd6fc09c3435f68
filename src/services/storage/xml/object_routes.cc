#include "base/encoding.h"
#include "services/storage/conditions.h"
#include "services/storage/download.h"
#include "services/storage/wire.h"
#include "services/storage/xml/document.h"
#include "services/storage/xml/routes.h"

namespace shunter::storage::xml {
namespace {

constexpr std::ptrdiff_t kMaxDeletions = 1000;

// The number in a child element, if there is such a child.
StatusOr<std::optional<int64_t>> NumberIn(pugi::xml_node parent, const char* name) {
  return NumberParameter({{name, std::string(Trim(TextOf(parent.child(name))))}}, name);
}

StatusOr<Content> OpenCopySource(const Call& call) {
  const std::string decoded = PercentDecode(call.request.Header("x-goog-copy-source"));
  std::string_view path = decoded;
  ConsumePrefix(path, "/");
  const std::string name(Cut(path, "/").second);
  if (name.empty()) return InvalidArgument("x-goog-copy-source must be BUCKET/OBJECT.");
  ASSIGN_OR_RETURN(const Bucket bucket, call.OpenBucket(std::string(Cut(path, "/").first)));
  ASSIGN_OR_RETURN(
      const Preconditions conditions,
      ConditionsForChange(call.backend.objects, bucket, name, call.request, Subject::kSource));
  return call.backend.copier.OpenSource(bucket, name, conditions);
}

Answer CopyObject(const Call& call, UploadOrder order) {
  const std::string directive = call.request.Header("x-goog-metadata-directive");
  if (!directive.empty() && directive != "COPY" && directive != "REPLACE") {
    return InvalidArgument("x-goog-metadata-directive must be COPY or REPLACE, not {}.",
                           Quoted(directive));
  }
  ASSIGN_OR_RETURN(const Content source, OpenCopySource(call));
  if (directive != "REPLACE") {
    Json resource = source.Source().Attributes();
    resource["name"] = call.object;
    resource["storageClass"] = JsonField(order.resource, "storageClass");
    order.resource = std::move(resource);
  }
  ASSIGN_OR_RETURN(const Object object, call.backend.copier.Concatenate({&source, 1}, order));
  pugi::xml_document document;
  AddFields(document.append_child("CopyObjectResult"),
            {{"LastModified", FormatTimestamp(object.facts.modified_nanos())},
             {"ETag", XmlETagOf(object)}});
  http::Response response = Respond(document);
  AddVersionHeaders(object, Api::kXml, response);
  return response;
}

http::Response Stored(const Object& object) {
  http::Response response;
  AddVersionHeaders(object, Api::kXml, response);
  return response;
}

Status DeleteListed(const Call& call, const Bucket& bucket, pugi::xml_node listed) {
  Preconditions conditions;
  ASSIGN_OR_RETURN(conditions.generation, NumberIn(listed, "VersionId"));
  // As in S3, an object that is not there counts as deleted.
  return UnlessNotFound(call.backend.objects.Delete(bucket, TextOf(listed.child("Key")), conditions,
                                                    call.client.requester));
}

}  // namespace

Answer GetObject(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, call.OpenBucket());
  return Download(call.backend.objects, bucket, call.object, call.request, Api::kXml);
}

Answer PutObject(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, call.OpenBucket());
  ASSIGN_OR_RETURN(UploadOrder order, call.OrderFromHeaders(bucket));
  if (call.request.headers.contains("x-goog-copy-source"))
    return CopyObject(call, std::move(order));
  if (call.request.headers.contains("content-range"))
    return InvalidArgument("Only a resumable upload takes a Content-Range. Nothing was stored.");
  order.resource["md5Hash"] = call.request.Header("content-md5");
  order.ExpectHashes(call.request);
  ASSIGN_OR_RETURN(const Object object, order.FulfilFrom(*call.request.body, *call.backend.buckets,
                                                         call.backend.objects, bucket));
  return Stored(object);
}

Answer BeginResumable(const Call& call) {
  if (call.request.Header("x-goog-resumable") != "start") {
    return InvalidArgument(
        "A POST to an object needs the header \"x-goog-resumable: start\", or ?uploads.");
  }
  ASSIGN_OR_RETURN(const Bucket bucket, call.OpenBucket());
  ASSIGN_OR_RETURN(UploadOrder order, call.OrderFromHeaders(bucket));
  order.ExpectHashes(call.request);
  ASSIGN_OR_RETURN(const std::string id,
                   call.backend.resumable.Begin(order, Api::kXml, call.client.member));
  return http::Response{.status = 201,
                        .headers = {{"Location", Format("{}{}?upload_id={}", call.request.Origin(),
                                                        call.request.path, id)},
                                    {"X-GUploader-UploadID", id}}};
}

Answer Compose(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, call.OpenBucket());
  ASSIGN_OR_RETURN(UploadOrder order, call.OrderFromHeaders(bucket));
  order.ExpectHashes(call.request);
  pugi::xml_document document;
  ASSIGN_OR_RETURN(const pugi::xml_node root, ReadBody(call.request, "ComposeRequest", document));
  const auto components = root.children("Component");
  if (const size_t count = std::distance(components.begin(), components.end());
      count == 0 || count > Copier::kMaxComposeSources)
    return Malformed(Format("it must list 1 to {} components", Copier::kMaxComposeSources));
  std::vector<Content> sources;
  for (const pugi::xml_node component : components) {
    Preconditions conditions;
    ASSIGN_OR_RETURN(conditions.generation, NumberIn(component, "Generation"));
    ASSIGN_OR_RETURN(conditions.generation_match, NumberIn(component, "IfGenerationMatch"));
    ASSIGN_OR_RETURN(Content source, call.backend.copier.OpenSource(
                                         bucket, TextOf(component.child("Name")), conditions));
    sources.push_back(std::move(source));
  }
  ASSIGN_OR_RETURN(const Object object, call.backend.copier.Concatenate(sources, order));
  return Stored(object);
}

Answer DeleteObject(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, call.OpenBucket());
  ASSIGN_OR_RETURN(const Preconditions conditions,
                   ConditionsForChange(call.backend.objects, bucket, call.object, call.request));
  RETURN_IF_ERROR(
      call.backend.objects.Delete(bucket, call.object, conditions, call.client.requester));
  return http::Response{.status = 204};
}

Answer DeleteObjects(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, call.OpenBucket());
  pugi::xml_document asked;
  ASSIGN_OR_RETURN(const pugi::xml_node root, ReadBody(call.request, "Delete", asked));
  const auto objects = root.children("Object");
  if (const auto count = std::distance(objects.begin(), objects.end());
      count == 0 || count > kMaxDeletions)
    return Malformed(Format("it must list 1 to {} objects", kMaxDeletions));
  pugi::xml_document document;
  pugi::xml_node results = AddRoot(document, "DeleteResult", kS3Namespace);
  const bool quiet = root.child("Quiet").text().as_bool();
  for (const pugi::xml_node listed : objects) {
    const std::string name = TextOf(listed.child("Key"));
    if (const Status deleted = DeleteListed(call, bucket, listed); !deleted.ok()) {
      AddFields(results.append_child("Error"),
                {{"Key", name}, {"Code", XmlCodeOf(deleted)}, {"Message", MessageOf(deleted)}});
    } else if (!quiet) {
      AddFields(results.append_child("Deleted"), {{"Key", name}});
    }
  }
  return Respond(document);
}

}  // namespace shunter::storage::xml
