#include "services/storage/public_buckets.h"

#include <fcntl.h>

#include <algorithm>

#include "base/encoding.h"
#include "net/http/stream.h"
#include "services/storage/errors.h"

namespace shunter::storage {
namespace {

constexpr std::string_view kGoogle = "https://storage.googleapis.com";

// By lists of what may pass, so that no token does, in whatever place a client puts it.
http::ClientRequest Anonymous(const http::Request& request) {
  Strings query;
  for (const char* name : {"alt",
                           "delimiter",
                           "endOffset",
                           "fields",
                           "generation",
                           "ifGenerationMatch",
                           "ifGenerationNotMatch",
                           "ifMetagenerationNotMatch",
                           "ifMetagenerationMatch",
                           "includeTrailingDelimiter",
                           "matchGlob",
                           "maxResults",
                           "pageToken",
                           "prefix",
                           "projection",
                           "startOffset",
                           "versions",
                           "continuation-token",
                           "encoding-type",
                           "list-type",
                           "marker",
                           "max-keys",
                           "start-after"}) {
    if (request.query.contains(name))
      query.push_back(Format("{}={}", name, PercentEncode(request.Query(name))));
  }
  http::ClientRequest anonymous{
      .method = request.method,
      .url = Format("{}{}{}{}", kGoogle, request.path, query.empty() ? "" : "?", Join(query, "&"))};
  for (const char* name : {"range", "if-range", "if-match", "if-none-match", "if-modified-since",
                           "if-unmodified-since", "x-goog-if-generation-match",
                           "x-goog-if-metageneration-match", "accept-encoding"}) {
    if (request.headers.contains(name))
      anonymous.headers.push_back(Format("{}: {}", name, request.Header(name)));
  }
  return anonymous;
}

// With its headers, less those of the connection.
http::Response Echo(const http::ClientResponse& answer) {
  http::Response response{
      .status = answer.status,
      .headers = {{"Content-Security-Policy", "sandbox"}, {"X-Content-Type-Options", "nosniff"}}};
  for (const auto& [name, value] : answer.headers) {
    if (name.starts_with("x-goog-") ||
        Contains(" accept-ranges content-encoding content-range content-type etag last-modified ",
                 Format(" {} ", name)))
      response.headers.emplace_back(name, value);
  }
  return response;
}

// The head goes out with the first bytes, so that a failure before those can still be told.
Status Relay(const http::Network& network, http::ClientRequest request, http::Stream& stream) {
  bool begun = false;
  bool chunked = false;
  request.on_head = [&](const http::ClientResponse& answer) {
    const std::optional<int64_t> length = ParseInt(Lookup(answer.headers, "content-length"));
    begun = true;
    chunked = !length && request.method != "HEAD";
    return stream.Write(Echo(answer).HeadFor(length));
  };
  request.download = [&](std::string_view bytes) {
    return chunked ? stream.Write(Format("{:x}\r\n{}\r\n", bytes.size(), bytes))
                   : stream.Write(bytes);
  };
  const StatusOr<http::ClientResponse> answer = http::Client(network).Send(request);
  if (begun) return answer.ok() && chunked ? stream.Write("0\r\n\r\n") : answer.status();
  if (answer.ok() && request.method == "HEAD") return request.on_head(*answer);
  http::Response whole = answer.ok() ? Echo(*answer) : StorageError(answer.status());
  if (answer.ok()) whole.body = answer->body;
  return stream.Write(whole.Head() + (request.method == "HEAD" ? "" : whole.body));
}

}  // namespace

bool PublicBuckets::Has(std::string_view bucket) const {
  return std::ranges::count(names_, bucket) > 0;
}

StatusOr<http::Response> PublicBuckets::Forward(const std::string& bucket,
                                                const http::Request& request,
                                                bool is_content) const {
  if (request.method != "GET" && request.method != "HEAD")
    return PermissionDenied("gs://{} is a public bucket at Google, so it can only be read.",
                            bucket);
  if (Contains(PercentDecode(request.path) + "/", "/../"))
    return InvalidArgument("A path in a public bucket cannot hold \"..\".");
  if (is_content || request.method == "HEAD") {
    return http::Response{
        .relay = [network = network_, anonymous = Anonymous(request)](http::Stream& stream) {
          return Relay(network, anonymous, stream);
        }};
  }
  ASSIGN_OR_RETURN(const auto answer, http::Client(network_).Send(Anonymous(request)));
  // Clients would take such an answer, from a proxy perhaps, for an empty listing.
  if (answer.status < 400 && answer.status != 304 && answer.body.empty()) {
    return Unavailable("Google answered {} with no content for {}.", answer.status, request.path);
  }
  http::Response response = Echo(answer);
  // A client follows an object's links, and must come back here.
  response.body = Lookup(answer.headers, "content-encoding").empty()
                      ? ReplaceAll(answer.body, Format("{}/download/", kGoogle),
                                   request.Origin() + "/download/")
                      : answer.body;
  return response;
}

StatusOr<OpenedObject> PublicBuckets::Fetch(const std::string& bucket, const std::string& name,
                                            const Preconditions& conditions,
                                            const std::string& folder) const {
  OpenedObject opened{.object = {.bucket = bucket, .name = name}};
  ASSIGN_OR_RETURN(opened.file, Open(folder, O_TMPFILE | O_RDWR));
  ASSIGN_OR_RETURN(
      const auto answer,
      http::Client(network_).Send({.url = Format("{}/download/storage/v1/b/{}/o/{}?alt=media",
                                                 kGoogle, bucket, PercentEncode(name)),
                                   .headers = {"Accept-Encoding: gzip"},
                                   .download = [&](std::string_view bytes) {
                                     return WriteAll(opened.file.Get(), bytes);
                                   }}));
  if (answer.status == 404) return NotFound("No such object: {}/{}", bucket, name);
  if (answer.status != 200) {
    return Status(answer.status < 429 ? StatusCode::kPermissionDenied : StatusCode::kUnavailable,
                  Format("Google answered {} for gs://{}/{}.", answer.status, bucket, name));
  }
  Json attributes = {{"contentType", Lookup(answer.headers, "content-type")}};
  if (answer.headers.contains("content-encoding"))
    attributes["contentEncoding"] = Lookup(answer.headers, "content-encoding");
  opened.object.facts.set_attributes_json(DumpJson(attributes));
  if (fstat(opened.file.Get(), &opened.info) != 0) return SystemError("Cannot examine a copy");
  ObjectIndexEntry& facts = opened.object.facts;
  facts.set_size(opened.info.st_size);
  facts.set_generation(ParseInt(Lookup(answer.headers, "x-goog-generation")).value_or(0));
  facts.set_metageneration(ParseInt(Lookup(answer.headers, "x-goog-metageneration")).value_or(0));
  if (conditions.generation && conditions.generation != facts.generation())
    return NotFound("No such object: {}/{}", bucket, name);
  RETURN_IF_ERROR(conditions.Check(&opened.object));
  return opened;
}

}  // namespace shunter::storage
