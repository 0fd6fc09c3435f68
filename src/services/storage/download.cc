#include "services/storage/download.h"

#include <absl/time/time.h>

#include <algorithm>
#include <memory>

#include "base/encoding.h"
#include "net/http/stream.h"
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

void DescribeInHeaders(const Object& object, http::Response& response) {
  const ObjectIndexEntry& facts = object.facts;
  const Json attributes = object.Attributes();
  const std::string type = JsonString(attributes, "contentType");
  const std::string encoding = JsonString(attributes, "contentEncoding");
  auto& headers = response.headers;
  headers = {
      {"Content-Type", type.empty() ? "application/octet-stream" : type},
      {"Accept-Ranges", "bytes"},
      {"ETag", ETagOf(object)},
      {"Last-Modified",
       absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", absl::FromUnixNanos(facts.modified_nanos()),
                        absl::UTCTimeZone())},
      {"X-Goog-Generation", std::to_string(facts.generation())},
      {"X-Goog-Metageneration", std::to_string(facts.metageneration())},
      {"X-Goog-Stored-Content-Length", std::to_string(facts.size())},
      {"X-Goog-Stored-Content-Encoding", encoding.empty() ? "identity" : encoding},
      // Whatever a job wrote must not run as a page of this origin.
      {"Content-Security-Policy", "sandbox"},
      {"X-Content-Type-Options", "nosniff"},
  };
  if (!encoding.empty()) headers.emplace_back("Content-Encoding", encoding);
  Strings hashes;
  if (facts.has_crc32c()) hashes.push_back("crc32c=" + EncodeCrc32c(facts.crc32c()));
  if (!facts.md5().empty()) hashes.push_back("md5=" + Base64Encode(facts.md5()));
  if (!hashes.empty()) headers.emplace_back("X-Goog-Hash", Join(hashes, ","));
}

}  // namespace

StatusOr<http::Response> Download(OpenedObject opened, const http::Request& request,
                                  Growth growth) {
  RETURN_IF_ERROR(opened.readable);
  const int64_t size = opened.object.facts.size();
  // A client that resumes with the start of another version gets the whole of this one.
  const std::string resumed = request.Header("if-range");
  const std::optional<ByteRange> range = resumed.empty() || Contains(resumed, ETagOf(opened.object))
                                             ? RangeOf(request.Header("range"), size)
                                             : std::nullopt;
  if (range && range->first >= range->end) {
    http::Response refusal = StorageError(OutOfRange(
        "The requested range cannot be satisfied: the object has {}.", Counted(size, "byte")));
    refusal.headers.emplace_back("Content-Range", Format("bytes */{}", size));
    return refusal;
  }
  http::Response response{.length = size};
  DescribeInHeaders(opened.object, response);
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

}  // namespace shunter::storage
