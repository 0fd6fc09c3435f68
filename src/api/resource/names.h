#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace shunter::resource {

// A project has an id and a number, and requests use either. The number is derived from the id, so
// it is the same on every machine. A number is its own number.
std::string ProjectNumber(std::string_view project);
Status CheckProject(std::string_view project);
Status CheckRegion(std::string_view region);

// projects/PROJECT/locations/REGION, and what follows it.
struct Name {
  // As it was written: an id or a number.
  std::string project;
  std::string region;
  // "customJobs/123", or empty.
  std::string rest;

  // The parent's and the whole name, with the project's number: how resources are stored.
  std::string Parent() const;
  std::string Canonical() const;
};

StatusOr<Name> ParseName(std::string_view name);
// Nothing may follow the region.
StatusOr<Name> ParseParent(std::string_view parent);
// Exactly `collection`/ID must follow the region.
StatusOr<Name> ParseNameIn(std::string_view collection, std::string_view name);

// The name without its last collection and id: that of the resource or location that holds it.
std::string ParentNameOf(std::string_view name);
// projects/PROJECT/locations/REGION, for a name that begins so.
std::string LocationOf(std::string_view name);

// As a parent to list, it stands for every project and region.
inline constexpr std::string_view kEverywhere = "projects/-/locations/-";

// An id that a caller may choose has up to so many letters, digits, - and _.
inline constexpr size_t kLongestId = 128;
bool IsId(std::string_view id);
// A decimal id of 19 digits, as Vertex gives its jobs.
std::string NewId();

struct ObjectUri {
  std::string bucket;
  std::string object;
};

Status CheckBucketName(std::string_view bucket);
// gs://BUCKET or gs://BUCKET/OBJECT.
StatusOr<ObjectUri> ParseObjectUri(std::string_view uri);

}  // namespace shunter::resource
