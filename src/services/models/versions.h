#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/operations/kind.h"
#include "google/cloud/aiplatform/v1/model.pb.h"

// Models and their versions in the store. A version is stored as MODEL/versions/ID, and the default
// one also as MODEL. Outside this file a version's `name` is its model's stored name.
namespace shunter::models {

inline constexpr std::string_view kModels = "models";
inline constexpr std::string_view kDefaultAlias = "default";
inline constexpr std::string_view kExportFormat = "custom-trained";
// On a version that a job uploaded: that job's id.
inline constexpr std::string_view kUploaderLabel = "shunter_job";

const operations::Kind& Models();

// Without the `@VERSION` that may end `name`.
StatusOr<std::string> StoredModelName(std::string_view name);
std::string VersionsOf(const std::string& model);
std::string StoredVersionName(const vertex::Model& version);
// MODEL@ID.
std::string VersionedName(const vertex::Model& version);

// `name` may end in `@ID` or `@ALIAS`, and otherwise stands for the default version.
StatusOr<vertex::Model> GetModel(const store::Snapshot& snapshot, std::string_view name);
// Oldest first.
StatusOr<std::vector<vertex::Model>> AllVersions(const store::Snapshot& snapshot,
                                                 const std::string& model);
// Adds the formats and resources that it supports, which are not stored.
void AddWhatIsSupported(vertex::Model& version);

Status PutVersion(store::Transaction& transaction, vertex::Model version);
// Gives it its id and times, and its aliases, which other versions lose. `files` may be empty.
Status AddVersion(store::Transaction& transaction, const std::string& files,
                  vertex::Model& version);
// Call it before a version is deleted, so that its id is not given out again.
Status KeepLastVersionId(store::Transaction& transaction, const std::string& model);

bool HasAlias(const vertex::Model& version, std::string_view alias);
Status CheckAlias(std::string_view alias);
// Takes the aliases that `version` has from all others.
Status ClaimAliases(store::Transaction& transaction, const vertex::Model& version);

// The folder of the version's own copy of its files, or "" if it has none.
StatusOr<std::string> OwnCopyOf(const store::Snapshot& snapshot, const vertex::Model& version);
// That, or else its artifactUri.
StatusOr<std::string> FilesOf(const store::Snapshot& snapshot, const vertex::Model& version);

// Keeps the version from being deleted until the custom job `job` has ended.
Status RecordUse(store::Transaction& transaction, const vertex::Model& version,
                 const std::string& job);
// FAILED_PRECONDITION if it is deployed, or a live job uses it.
Status CheckUnused(const store::Snapshot& snapshot, const vertex::Model& version);

}  // namespace shunter::models
