#include "client/model_client.h"

#include "api/resource/names.h"
#include "base/encoding.h"

namespace shunter::client {

std::string VersionedNameOf(const Json& version) {
  return Format("{}@{}", Cut(JsonString(version, "name"), "@").first,
                JsonString(version, "versionId"));
}

StatusOr<std::vector<Json>> ModelClient::All(const std::string& path, const std::string& field) {
  std::vector<Json> all;
  RETURN_IF_ERROR(connection_->ForEach(path, field, [&](const Json& item) {
    all.push_back(item);
    return true;
  }));
  return all;
}

StatusOr<std::vector<Json>> ModelClient::List(const std::string& filter) {
  return All(Format("/v1/{}/models?pageSize=100&filter={}", parent_, PercentEncode(filter)),
             "models");
}

StatusOr<std::string> ModelClient::NameOf(const std::string& model) {
  if (model.starts_with("projects/")) return model;
  if (resource::IsId(model)) {
    const StatusOr<Json> found =
        connection_->Call("GET", Format("/v1/{}/models/{}", parent_, model));
    if (found.ok()) return JsonString(*found, "name");
    if (!absl::IsInvalidArgument(found.status())) RETURN_IF_ERROR(UnlessNotFound(found.status()));
  }
  ASSIGN_OR_RETURN(const std::vector<Json> all, List(""));
  Strings ids;
  for (const Json& one : all) {
    if (JsonString(one, "displayName") == model) ids.push_back(BaseName(JsonString(one, "name")));
  }
  if (ids.size() == 1) return Format("{}/models/{}", parent_, ids[0]);
  if (!ids.empty()) {
    return InvalidArgument("{} models are called {}. Give {}.", ids.size(), Quoted(model),
                           JoinAlternatives(ids));
  }
  return NotFound(
      "There is no model {} in this project and region. `shunter models list` shows them.",
      Quoted(model));
}

StatusOr<Json> ModelClient::Find(const std::string& reference) {
  const auto [model, version] = Cut(reference, "@");
  if (reference.ends_with('@')) return InvalidArgument("{} lacks its version.", Quoted(reference));
  ASSIGN_OR_RETURN(const std::string name, NameOf(std::string(model)));
  ASSIGN_OR_RETURN(
      Json found,
      connection_->Call("GET", Format("/v1/{}{}{}", PercentEncodePath(name),
                                      version.empty() ? "" : "@", PercentEncode(version))));
  found["name"] = std::string(Cut(JsonString(found, "name"), "@").first);
  return found;
}

StatusOr<std::vector<Json>> ModelClient::VersionsOf(const Json& model) {
  return All(Format("/v1/{}:listVersions?pageSize=100", JsonString(model, "name")), "models");
}

StatusOr<std::vector<Json>> ModelClient::EvaluationsOf(const Json& version) {
  return All(Format("/v1/{}/evaluations?pageSize=100", VersionedNameOf(version)),
             "modelEvaluations");
}

StatusOr<std::string> ModelClient::FilesOf(const Json& version) {
  if (connection_->IsGoogle()) return JsonString(version, "artifactUri");
  ASSIGN_OR_RETURN(const Json files, connection_->Call("GET", Format("/shunter/v1/{}:files",
                                                                     VersionedNameOf(version))));
  return JsonString(files, "uri");
}

StatusOr<Json> ModelClient::Upload(const Json& request) {
  ASSIGN_OR_RETURN(
      const Json made,
      Await(connection_->Call("POST", Format("/v1/{}/models:upload", parent_), DumpJson(request))));
  return Find(Format("{}@{}", JsonString(made, "model"), JsonString(made, "modelVersionId")));
}

StatusOr<Json> ModelClient::MergeAliases(const Json& version, const Strings& changes) {
  return connection_->Call("POST", Format("/v1/{}:mergeVersionAliases", VersionedNameOf(version)),
                           DumpJson({{"versionAliases", changes}}));
}

Status ModelClient::DeleteModel(const Json& model) {
  return Await(connection_->Call("DELETE", "/v1/" + JsonString(model, "name"))).status();
}

Status ModelClient::DeleteVersion(const Json& version) {
  return Await(
             connection_->Call("DELETE", Format("/v1/{}:deleteVersion", VersionedNameOf(version))))
      .status();
}

StatusOr<Json> ModelClient::Await(StatusOr<Json> operation) {
  while (operation.ok() && JsonField(*operation, "done") != true) {
    SleepFor(connection_->IsGoogle() ? 2 * kSecond : 100 * kMillisecond);
    operation = connection_->Call("GET", "/v1/" + JsonString(*operation, "name"));
  }
  RETURN_IF_ERROR(operation.status());
  const Json& error = JsonField(*operation, "error");
  if (error.is_null()) return JsonField(*operation, "response");
  return FailedPrecondition("{}", JsonString(error, "message"));
}

}  // namespace shunter::client
