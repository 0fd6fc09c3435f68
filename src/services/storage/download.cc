#include "services/storage/download.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <memory>

#include "base/encoding.h"
#include "net/http/gzip.h"
#include "net/http/stream.h"
#include "services/storage/conditions.h"
#include "services/storage/content.h"
#include "services/storage/wire.h"

namespace shunter::storage {
namespace {

// Nothing for a header that is absent or not one range of bytes: HTTP then sends the whole.
std::optional<ByteRange> RangeOf(std::string_view header, int64_t size) {
  if (!ConsumePrefix(header, "bytes=") || !Contains(header, "-")) return std::nullopt;
  const auto [first_text, last_text] = Cut(Trim(header), "-");
  const std::optional<int64_t> first = ParseInt(first_text);
  const std::optional<int64_t> last = last_text.empty() ? INT64_MAX : ParseInt(last_text);
  if (!last || *last < first.value_or(0)) return std::nullopt;
  if (first_text.empty()) return ByteRange{.first = size - std::min(*last, size), .end = size};
  if (!first) return std::nullopt;
  return ByteRange{.first = *first, .end = std::min(*last, size - 1) + 1};
}

// The JSON API allows keys that a header's name cannot hold.
std::string AsHeaderName(const std::string& key) {
  const bool fits = std::ranges::all_of(key, [](char letter) {
    return absl::ascii_isalnum(letter) || Contains("!#$%&'*+-.^_`|~", {&letter, 1});
  });
  return fits ? key : PercentEncode(key);
}

void DescribeInHeaders(const Object& object, const Json& attributes, Api api,
                       http::Response& response) {
  response.headers = {
      {"Last-Modified", FormatHttpDate(object.facts.modified_nanos())},
      // Whatever a job wrote must not run as a page of this origin.
      {"Content-Security-Policy", "sandbox"},
      {"X-Content-Type-Options", "nosniff"},
  };
  AddVersionHeaders(object, api, response);
  for (const auto& [header, attribute] : kAttributeHeaders) {
    if (const std::string value = JsonString(attributes, attribute); !value.empty())
      response.headers.emplace_back(header, OneLine(value));
  }
  if (api != Api::kXml) return;
  const Json& metadata = JsonField(attributes, "metadata");
  for (const auto& [key, value] : metadata.items()) {
    response.headers.emplace_back(Format("{}{}", kMetadataPrefix, AsHeaderName(key)),
                                  OneLine(JsonString(metadata, key)));
  }
}

// The object's attributes, as this download is to give them.
Json ShownAttributes(const Object& object, const http::Request& request) {
  Json attributes = object.Attributes();
  if (JsonString(attributes, "contentType").empty())
    attributes["contentType"] = "application/octet-stream";
  attributes["storageClass"] = StorageClassOf(object);
  for (const auto& [parameter, attribute] :
       {std::pair("response-content-type", "contentType"),
        std::pair("response-content-disposition", "contentDisposition")}) {
    if (!request.Query(parameter).empty()) attributes[attribute] = request.Query(parameter);
  }
  return attributes;
}

// An object that is marked as gzip and is not is sent as stored, so that it can still be fetched.
bool MustDecompress(const OpenedObject& opened, const Json& attributes,
                    const http::Request& request) {
  return ToLower(JsonString(attributes, "contentEncoding")) == "gzip" &&
         !http::AcceptsGzip(request) &&
         !Contains(ToLower(JsonString(attributes, "cacheControl")), "no-transform") &&
         ReadAt(opened.file.Get(), 0, 2).value_or("") == "\x1F\x8B";
}

// The last chunk is sent only if all went well, so a client cannot take a part for the whole.
Status SendDecompressed(const Content& content, http::Stream& stream) {
  http::GzipDecoder decoder;
  RETURN_IF_ERROR(content.Read([&](std::string_view stored) {
    return decoder.DecodeAll(stored, [&](std::string_view block) {
      return stream.Write(Format("{:x}\r\n{}\r\n", block.size(), block));
    });
  }));
  RETURN_IF_ERROR(decoder.Finish());
  return stream.Write("0\r\n\r\n");
}

// As on Google, the length is not told, the hashes are those of what is stored, and a Range is
// ignored.
StatusOr<http::Response> DownloadDecompressed(OpenedObject opened, Json attributes,
                                              const http::Request& request, Api api,
                                              Growth growth) {
  http::Response response;
  attributes.erase("contentEncoding");
  DescribeInHeaders(opened.object, attributes, api, response);
  response.headers.insert(response.headers.end(),
                          {{"Vary", "Accept-Encoding"},
                           {"Warning", "214 UploadServer gunzipped"},
                           {"X-GUploader-Response-Body-Transformations", "gunzipped"}});
  std::shared_ptr<Content> pinned;
  if (request.method != "HEAD") {
    const ByteRange whole{.end = opened.object.facts.size()};
    ASSIGN_OR_RETURN(Content content, Content::Pin(std::move(opened), whole, growth));
    pinned = std::make_shared<Content>(std::move(content));
  }
  response.relay = [head = response.HeadFor(std::nullopt), pinned](http::Stream& stream) {
    RETURN_IF_ERROR(stream.Write(head));
    return pinned ? SendDecompressed(*pinned, stream) : OkStatus();
  };
  return response;
}

StatusOr<http::Response> DownloadOpened(OpenedObject opened, const http::Request& request, Api api,
                                        Growth growth) {
  RETURN_IF_ERROR(opened.readable);
  const Json attributes = ShownAttributes(opened.object, request);
  if (MustDecompress(opened, attributes, request))
    return DownloadDecompressed(std::move(opened), attributes, request, api, growth);
  const int64_t size = opened.object.facts.size();
  // A client that resumes with the start of another version gets the whole of this one.
  const std::string resumed = request.Header("if-range");
  const std::optional<ByteRange> range = resumed.empty() || HasETagOf(resumed, opened.object)
                                             ? RangeOf(request.Header("range"), size)
                                             : std::nullopt;
  if (range && range->first >= range->end) {
    http::Response refusal =
        StorageError(OutOfRange("The requested range cannot be satisfied: the object has {}.",
                                Counted(size, "byte")),
                     api);
    refusal.headers.emplace_back("Content-Range", Format("bytes */{}", size));
    return refusal;
  }
  http::Response response{.length = size};
  DescribeInHeaders(opened.object, attributes, api, response);
  response.headers.emplace_back("Accept-Ranges", "bytes");
  if (range) {
    response.status = 206;
    response.length = range->end - range->first;
    response.headers.emplace_back("Content-Range",
                                  Format("bytes {}-{}/{}", range->first, range->end - 1, size));
  }
  if (request.method == "HEAD") return response;
  ASSIGN_OR_RETURN(Content content,
                   Content::Pin(std::move(opened), range.value_or(ByteRange{.end = size}), growth));
  response.send = [pinned = std::make_shared<Content>(std::move(content))](http::Stream& stream) {
    return pinned->Read([&](std::string_view block) { return stream.Write(block); });
  };
  return response;
}

}  // namespace

StatusOr<http::Response> Download(ObjectStore& objects, const Bucket& bucket,
                                  const std::string& name, const http::Request& request, Api api) {
  auto answer = RetryWhileChanging([&](Growth growth) -> StatusOr<http::Response> {
    ASSIGN_OR_RETURN(auto opened, OpenIfModified(objects, bucket, name, request));
    if (!opened) return http::Response{.status = 304};
    return DownloadOpened(*std::move(opened), request, api, growth);
  });
  // Google's clients wait and try again after this code.
  if (absl::IsAborted(answer.status())) return Unavailable("{}", MessageOf(answer.status()));
  return answer;
}

}  // namespace shunter::storage
