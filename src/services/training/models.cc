#include "services/training/models.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "api/operations/kind.h"
#include "api/operations/operations.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/check_job.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/model_service.pb.h"

// A model is stored as its default version, and each version below it, as MODEL/versions/ID.
namespace shunter::training {
namespace {

using vertex::Model;

constexpr std::string_view kModels = "models";
constexpr const char* kDefaultAlias = "default";

const operations::Kind& Models() {
  static const operations::Kind kKind(Model::default_instance(), {std::string(kModels)});
  return kKind;
}

std::string VersionsOf(const std::string& model) { return model + "/versions"; }

// Without the `@VERSION` that may end `name`.
StatusOr<std::string> StoredName(const std::string& name) {
  return Models().Canonical(Cut(name, "@").first);
}

bool IsModelId(const std::string& id) {
  return id.size() <= 63 && !absl::ascii_isdigit(id[0]) && id[0] != '-' &&
         std::ranges::all_of(id, [](char c) {
           return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_' || c == '-';
         });
}

bool HasAlias(const Model& model, std::string_view alias) {
  return std::ranges::count(model.version_aliases(), alias) > 0;
}

Status PutVersion(store::Transaction& transaction, const std::string& model, Model version) {
  version.set_name(Format("{}/{}", VersionsOf(model), version.version_id()));
  RETURN_IF_ERROR(transaction.Put(version));
  version.set_name(model);
  return HasAlias(version, kDefaultAlias) ? transaction.Put(version) : OkStatus();
}

StatusOr<Model> GetModel(store::Store& store, const std::string& name) {
  ASSIGN_OR_RETURN(const std::string model, StoredName(name));
  const std::string_view wanted = Cut(name, "@").second;
  if (wanted.empty()) return store.Get<Model>(model);
  ASSIGN_OR_RETURN(auto versions, store.ReadFor([&](const store::Snapshot& snapshot) {
    return snapshot.All<Model>(VersionsOf(model));
  }));
  for (Model& version : versions) {
    if (version.version_id() != wanted && !HasAlias(version, wanted)) continue;
    version.set_name(Format("{}@{}", model, wanted));
    return std::move(version);
  }
  return NotFound("There is no model {}.", name);
}

StatusOr<vertex::ListModelVersionsResponse> ListVersions(
    store::Store& store, const vertex::ListModelVersionsRequest& request) {
  ASSIGN_OR_RETURN(const std::string model, StoredName(request.name()));
  RETURN_IF_ERROR(store.Get<Model>(model).status());
  vertex::ListModelVersionsResponse response;
  RETURN_IF_ERROR(store::List(store, {.collection = VersionsOf(model), .oldest_first = true},
                              request, response,
                              [&](const store::Snapshot& /*snapshot*/, const auto& /*mask*/,
                                  google::protobuf::Message& version) {
                                static_cast<Model&>(version).set_name(model);
                                return OkStatus();
                              }));
  return response;
}

}  // namespace

void CheckModel(const store::Snapshot& snapshot, const std::string& parent,
                const vertex::TrainingPipeline& pipeline, const spec::Site& top) {
  const std::string& id = pipeline.model_id();
  const std::string& folder = pipeline.model_to_upload().artifact_uri();
  if (const Status uri = resource::ParseObjectUri(folder).status(); !folder.empty() && !uri.ok())
    top.Field("modelToUpload.artifactUri").Error("is wrong: {}", MessageOf(uri));
  if (!pipeline.parent_model().empty()) {
    if (!snapshot.Get<Model>(StoredName(pipeline.parent_model()).value_or("")).ok())
      top.Field("parentModel").Error("is {}, and there is no such model.", pipeline.parent_model());
    return;
  }
  spec::CheckDisplayName(pipeline.model_to_upload().display_name(),
                         top.Field("modelToUpload.displayName"));
  if (!id.empty() && !IsModelId(id)) {
    top.Field("modelId").Error(
        R"(is {}. Use up to 63 lower-case letters, digits, "_" and "-", a letter first.)",
        Quoted(id));
  } else if (snapshot.Get<Model>(Format("{}/{}/{}", parent, kModels, id)).ok()) {
    top.Field("modelId").Error("{} is taken. Give it as parentModel to add a version.", Quoted(id));
  }
}

Status RegisterModel(store::Transaction& transaction, vertex::TrainingPipeline& pipeline) {
  Model model = pipeline.model_to_upload();
  const bool is_new = pipeline.parent_model().empty();
  const std::string name =
      is_new ? Format("{}/{}/{}", ParentOf(ParentOf(pipeline.name())), kModels,
                      pipeline.model_id().empty() ? resource::NewId() : pipeline.model_id())
             : StoredName(pipeline.parent_model()).value_or("");
  ASSIGN_OR_RETURN(std::vector<Model> versions, transaction.All<Model>(VersionsOf(name)));
  if (is_new && !versions.empty()) return AlreadyExists("The model {} already exists.", name);
  if (!is_new && versions.empty()) return NotFound("The model {} has been deleted.", name);

  model.set_name(name);
  model.set_version_id(std::to_string(versions.size() + 1));
  model.set_training_pipeline(pipeline.name());
  model.mutable_model_source_info()->set_source_type(vertex::ModelSourceInfo::CUSTOM);
  *model.mutable_update_time() = resource::ToTimestamp(NowNanos());
  *model.mutable_version_create_time() = model.update_time();
  *model.mutable_version_update_time() = model.update_time();
  *model.mutable_create_time() = is_new ? model.update_time() : versions.front().create_time();
  if (!is_new) model.set_display_name(versions.front().display_name());
  if (is_new && !HasAlias(model, kDefaultAlias)) model.add_version_aliases(kDefaultAlias);
  // An alias names one version.
  for (Model& older : versions) {
    auto& aliases = *older.mutable_version_aliases();
    const auto moved =
        std::ranges::remove_if(aliases, [&](const auto& alias) { return HasAlias(model, alias); });
    if (moved.empty()) continue;
    aliases.erase(moved.begin(), moved.end());
    RETURN_IF_ERROR(PutVersion(transaction, name, older));
  }
  *pipeline.mutable_model_to_upload() = model;
  return PutVersion(transaction, name, std::move(model));
}

void AddModelMethods(store::Store* store, rpc::MethodTable& methods) {
  const auto method = [](std::string_view name) {
    return Format("google.cloud.aiplatform.v1.ModelService/{}", name);
  };
  methods.Add<vertex::GetModelRequest>(method("GetModel"),
                                       [store](const rpc::Caller&, const auto& request) {
                                         return GetModel(*store, request.name());
                                       });
  Models().AddList<vertex::ListModelsRequest, vertex::ListModelsResponse>(method("ListModels"),
                                                                          store, methods);
  methods.Add<vertex::ListModelVersionsRequest>(
      method("ListModelVersions"),
      [store](const rpc::Caller&, const auto& request) { return ListVersions(*store, request); });
  methods.Add<vertex::DeleteModelRequest>(
      method("DeleteModel"),
      [store](const rpc::Caller&, const auto& request) -> StatusOr<google::longrunning::Operation> {
        if (Contains(request.name(), "@"))
          return InvalidArgument("{} names a version. Give the model's name.", request.name());
        ASSIGN_OR_RETURN(const Model model, GetModel(*store, request.name()));
        return operations::DeleteResources(*store, model.name());
      });
}

}  // namespace shunter::training
