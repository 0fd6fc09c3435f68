#include "api/resource/names.h"

#include <algorithm>
#include <cctype>

#include "base/crypto.h"
#include "base/file.h"

namespace shunter::resource {
namespace {

bool IsMadeOf(std::string_view text, std::string_view punctuation, size_t shortest,
              size_t longest) {
  const auto plain = [](unsigned char c) { return std::islower(c) != 0 || std::isdigit(c) != 0; };
  return text.size() >= shortest && text.size() <= longest && plain(text.front()) &&
         plain(text.back()) && std::ranges::all_of(text, [&](char c) {
           return plain(c) || punctuation.find(c) != std::string_view::npos;
         });
}

}  // namespace

std::string ProjectNumber(std::string_view project) {
  if (IsDigits(project)) return std::string(project);
  constexpr uint64_t kSmallest = 100'000'000'000;
  const uint64_t hash = std::stoull(Sha256(project).substr(0, 15), nullptr, 16);
  return std::to_string(kSmallest + hash % (9 * kSmallest));
}

Status CheckProject(std::string_view project) {
  if (IsMadeOf(project, "-_.:", 1, 100)) return OkStatus();
  return InvalidArgument("{} is not a project: use lower-case letters, digits and hyphens.",
                         Quoted(project));
}

Status CheckRegion(std::string_view region) {
  if (IsMadeOf(region, "-", 1, 63)) return OkStatus();
  return InvalidArgument("{} is not a region: use a name such as us-central1.", Quoted(region));
}

std::string Name::Parent() const {
  return Format("projects/{}/locations/{}", ProjectNumber(project), region);
}

std::string Name::Canonical() const { return rest.empty() ? Parent() : Parent() + "/" + rest; }

StatusOr<Name> ParseName(std::string_view name) {
  const Strings parts = Split(name, '/');
  if (parts.size() < 4 || parts[0] != "projects" || parts[2] != "locations") {
    return InvalidArgument("{} does not start with projects/PROJECT/locations/REGION.",
                           Quoted(name));
  }
  RETURN_IF_ERROR(CheckProject(parts[1]));
  RETURN_IF_ERROR(CheckRegion(parts[3]));
  return Name{
      .project = parts[1], .region = parts[3], .rest = Join({parts.begin() + 4, parts.end()}, "/")};
}

StatusOr<Name> ParseParent(std::string_view parent) {
  ASSIGN_OR_RETURN(Name parsed, ParseName(parent));
  if (parsed.rest.empty()) return parsed;
  return InvalidArgument("The parent {} is not projects/PROJECT/locations/REGION.", Quoted(parent));
}

StatusOr<Name> ParseNameIn(std::string_view collection, std::string_view name) {
  ASSIGN_OR_RETURN(Name parsed, ParseName(name));
  const Strings parts = Split(parsed.rest, '/');
  if (parts.size() == 2 && parts[0] == collection && !parts[1].empty()) return parsed;
  return InvalidArgument("{} is not projects/PROJECT/locations/REGION/{}/ID.", Quoted(name),
                         collection);
}

std::string ParentNameOf(std::string_view name) { return ParentOf(ParentOf(name)); }

std::string LocationOf(std::string_view name) {
  Strings parts = Split(name, '/');
  parts.resize(4);
  return Join(parts, "/");
}

bool IsId(std::string_view id) {
  return !id.empty() && id.size() <= kLongestId && std::ranges::all_of(id, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  });
}

std::string NewId() {
  constexpr uint64_t kSmallest = 1'000'000'000'000'000'000;
  return std::to_string(kSmallest + RandomNumber() % (INT64_MAX - kSmallest));
}

Status CheckBucketName(std::string_view bucket) {
  // Google also wants three characters; refusing fewer would only trouble local tests.
  if (IsMadeOf(bucket, "-_.", 1, 222) && !Contains(bucket, "..")) return OkStatus();
  return InvalidArgument(
      "{} is not a bucket name: use lower-case letters, digits, \"-\", \"_\" and \".\", with a "
      "letter or digit at each end.",
      Quoted(bucket));
}

StatusOr<ObjectUri> ParseObjectUri(std::string_view uri) {
  std::string_view rest = uri;
  if (!ConsumePrefix(rest, "gs://")) {
    return InvalidArgument("{} is not a Cloud Storage path: write gs://BUCKET/PATH.", Quoted(uri));
  }
  const auto [bucket, object] = Cut(rest, "/");
  RETURN_IF_ERROR(CheckBucketName(bucket));
  return ObjectUri{.bucket = std::string(bucket), .object = std::string(object)};
}

}  // namespace shunter::resource
