#include "services/storage/wire.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include <algorithm>

#include "api/resource/crc32c.h"
#include "base/clock.h"
#include "base/encoding.h"

namespace shunter::storage {
namespace {

constexpr int64_t kUnaskedHashBudget = int64_t{1} << 30U;
constexpr const char* kHttpDate = "%a, %d %b %Y %H:%M:%S GMT";

std::string_view Explanation(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::kIllegalName:
      return "its name is not UTF-8 or has a line break";
    case Obstacle::kLongName:
      return "its name is over 1,024 bytes long";
    case Obstacle::kUnreadable:
      return "the service may not read it";
    case Obstacle::kLink:
      return "it is a link that leads to no file of the bucket";
    default:
      return "it is a pipe, a socket or a device";
  }
}

}  // namespace

Json SkippedJson(const Skipped& skipped) {
  return {{"name", ToUtf8(skipped.name)},
          {"reason", Explanation(skipped.obstacle)},
          {"hasContent",
           skipped.obstacle != Obstacle::kLink && skipped.obstacle != Obstacle::kSpecialFile}};
}

Json ObjectJson(const Object& object, const std::string& origin) {
  const ObjectIndexEntry& facts = object.facts;
  const std::string path =
      Format("storage/v1/b/{}/o/{}", object.bucket, PercentEncode(object.name));
  const std::string time = FormatTimestamp(facts.modified_nanos());
  Json json = {
      {"kind", "storage#object"},
      {"id", Format("{}/{}/{}", object.bucket, object.name, facts.generation())},
      {"selfLink", Format("{}/{}", origin, path)},
      {"mediaLink",
       Format("{}/download/{}?generation={}&alt=media", origin, path, facts.generation())},
      {"bucket", object.bucket},
      {"name", object.name},
      {"generation", std::to_string(facts.generation())},
      {"metageneration", std::to_string(facts.metageneration())},
      {"size", std::to_string(facts.size())},
      {"contentType", "application/octet-stream"},
      {"storageClass", "STANDARD"},
      {"etag", ETagOf(object)},
      {"timeCreated", time},
      {"updated", time},
  };
  json.update(object.Attributes());
  if (facts.has_crc32c()) json["crc32c"] = resource::EncodeCrc32c(facts.crc32c());
  if (!facts.md5().empty()) json["md5Hash"] = Base64Encode(facts.md5());
  return json;
}

std::string ETagOf(const Object& object) {
  return Base64UrlEncode(
      Format("{:x}.{:x}", object.facts.generation(), object.facts.metageneration()));
}

std::string XmlETagOf(const Object& object) {
  return Format("\"{}\"", object.HasMd5ETag() ? HexEncode(object.facts.md5()) : ETagOf(object));
}

std::string StorageClassOf(const Object& object) {
  const std::string given = JsonString(object.Attributes(), "storageClass");
  return given.empty() ? "STANDARD" : given;
}

void AddVersionHeaders(const Object& object, Api api, http::Response& response) {
  const ObjectIndexEntry& facts = object.facts;
  const std::string encoding = JsonString(object.Attributes(), "contentEncoding");
  response.headers.insert(
      response.headers.end(),
      {{"ETag", api == Api::kXml ? XmlETagOf(object) : ETagOf(object)},
       {"X-Goog-Generation", std::to_string(facts.generation())},
       {"X-Goog-Metageneration", std::to_string(facts.metageneration())},
       {"X-Goog-Stored-Content-Length", std::to_string(facts.size())},
       {"X-Goog-Stored-Content-Encoding", encoding.empty() ? "identity" : OneLine(encoding)}});
  Hashes hashes{.md5 = facts.md5()};
  if (facts.has_crc32c()) hashes.crc32c = facts.crc32c();
  if (std::string known = HashHeader(hashes); !known.empty())
    response.headers.emplace_back("X-Goog-Hash", std::move(known));
}

std::string HashHeader(const Hashes& hashes) {
  Strings known;
  if (hashes.crc32c) known.push_back("crc32c=" + resource::EncodeCrc32c(*hashes.crc32c));
  if (!hashes.md5.empty()) known.push_back("md5=" + Base64Encode(hashes.md5));
  return Join(known, ",");
}

std::string OneLine(std::string text) {
  std::ranges::replace_if(text, absl::ascii_iscntrl, ' ');
  return text;
}

std::string FormatHttpDate(Nanos time) {
  return absl::FormatTime(kHttpDate, absl::FromUnixNanos(time), absl::UTCTimeZone());
}

std::optional<Nanos> ParseHttpDate(const std::string& text) {
  absl::Time time;
  if (!absl::ParseTime(kHttpDate, text, &time, nullptr)) return std::nullopt;
  return absl::ToUnixNanos(time);
}

ObjectStore::HashDemand HashDemandOf(std::string_view fields) {
  const std::string list = Format(",{},", fields);
  if (fields.empty() || Contains(list, "*") || Contains(list, ",items,") ||
      Contains(list, ",resource,")) {
    return {.crc32c = true, .md5 = true, .byte_budget = kUnaskedHashBudget};
  }
  return {.crc32c = Contains(fields, "crc32c"), .md5 = Contains(fields, "md5Hash")};
}

}  // namespace shunter::storage
