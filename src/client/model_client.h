#pragma once

#include <string>
#include <vector>

#include "client/connection.h"

namespace shunter::client {

// The registry of one location. Models are the API's JSON.
class ModelClient {
 public:
  ModelClient(Connection* connection, std::string parent)
      : connection_(connection), parent_(std::move(parent)) {}

  // The default version of each, newest first.
  StatusOr<std::vector<Json>> List(const std::string& filter);
  // `reference` is a model's id, name or display name, and may end in @VERSION or @ALIAS. The
  // result's name has no such end.
  StatusOr<Json> Find(const std::string& reference);
  // Oldest first.
  StatusOr<std::vector<Json>> VersionsOf(const Json& model);
  StatusOr<std::vector<Json>> EvaluationsOf(const Json& version);
  // The gs:// folder of the version's files, or "".
  StatusOr<std::string> FilesOf(const Json& version);

  // Takes an UploadModelRequest, and returns the new version once its files are copied.
  StatusOr<Json> Upload(const Json& request);
  StatusOr<Json> MergeAliases(const Json& version, const Strings& changes);
  Status DeleteModel(const Json& model);
  Status DeleteVersion(const Json& version);

 private:
  StatusOr<std::vector<Json>> All(const std::string& path, const std::string& field);
  StatusOr<std::string> NameOf(const std::string& model);
  // Returns the operation's response.
  StatusOr<Json> Await(StatusOr<Json> operation);

  Connection* connection_;
  std::string parent_;
};

// NAME@VERSION_ID.
std::string VersionedNameOf(const Json& version);

}  // namespace shunter::client
