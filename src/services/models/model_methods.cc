#include "services/models/model_methods.h"

#include <google/protobuf/util/field_mask_util.h>

#include "api/operations/refusal.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/check_job.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/model_service.pb.h"
#include "proto/models.pb.h"
#include "services/models/versions.h"

namespace shunter::models {
namespace {

using google::protobuf::FieldMask;

constexpr const char* kGetFiles = "shunter.Models/GetVersionFiles";

StatusOr<vertex::Model> GetAsAsked(store::Store* const& store,
                                   const vertex::GetModelRequest& request) {
  ASSIGN_OR_RETURN(vertex::Model version, store->ReadFor([&](const store::Snapshot& snapshot) {
    return GetModel(snapshot, request.name());
  }));
  AddWhatIsSupported(version);
  if (const std::string_view wanted = Cut(request.name(), "@").second; !wanted.empty())
    version.set_name(Format("{}@{}", version.name(), wanted));
  return version;
}

StatusOr<VersionFiles> GetFiles(store::Store* const& store,
                                const vertex::GetModelRequest& request) {
  return store->ReadFor([&](const store::Snapshot& snapshot) -> StatusOr<VersionFiles> {
    ASSIGN_OR_RETURN(const vertex::Model version, GetModel(snapshot, request.name()));
    VersionFiles files;
    ASSIGN_OR_RETURN(*files.mutable_uri(), FilesOf(snapshot, version));
    return files;
  });
}

Status CompleteListed(const store::Snapshot& /*snapshot*/, const FieldMask& /*mask*/,
                      google::protobuf::Message& listed) {
  auto& version = static_cast<vertex::Model&>(listed);
  if (BaseName(ParentOf(resource::ParentNameOf(version.name()))) == kModels)
    version.set_name(resource::ParentNameOf(version.name()));
  AddWhatIsSupported(version);
  return OkStatus();
}

StatusOr<vertex::ListModelsResponse> ListModels(store::Store* const& store,
                                                const vertex::ListModelsRequest& request) {
  ASSIGN_OR_RETURN(const store::Range range, Models().RangeIn(*store, request.parent()));
  vertex::ListModelsResponse response;
  RETURN_IF_ERROR(store::List(*store, range, request, response, CompleteListed,
                              store::Assembly::kAfterFilter, IdTerm("model")));
  return response;
}

StatusOr<vertex::ListModelVersionsResponse> ListVersions(
    store::Store* const& store, const vertex::ListModelVersionsRequest& request) {
  ASSIGN_OR_RETURN(const std::string model, StoredModelName(request.name()));
  RETURN_IF_ERROR(store->Get<vertex::Model>(model).status());
  vertex::ListModelVersionsResponse response;
  RETURN_IF_ERROR(store::List(*store, {.collection = VersionsOf(model), .oldest_first = true},
                              request, response, CompleteListed));
  return response;
}

// What an update changes in every version, and what only in those that it is about.
struct Changes {
  FieldMask of_model;
  FieldMask of_version;
};

StatusOr<Changes> ChangesIn(const vertex::UpdateModelRequest& request) {
  if (request.update_mask().paths().empty())
    return InvalidArgument("updateMask is missing. Name the fields to change.");
  const vertex::Model& given = request.model();
  spec::Diagnostics diagnostics;
  const spec::Site site(&diagnostics, "model");
  Changes changes;
  for (const std::string& path : request.update_mask().paths()) {
    const auto* field = resource::FindField(vertex::Model::descriptor(), path);
    const std::string name = field == nullptr ? "" : field->name();
    if (name == "display_name") spec::CheckDisplayName(given.display_name(), site.Field(path));
    if (name == "labels") spec::CheckLabels(given.labels(), site.Field(path));
    if (name == "display_name" || name == "description") {
      changes.of_model.add_paths(name);
    } else if (name == "labels" || name == "version_description") {
      changes.of_version.add_paths(name);
    } else {
      return InvalidArgument(
          "updateMask names {}. Only displayName, description, versionDescription and labels can "
          "be changed; MergeVersionAliases changes aliases.",
          Quoted(path));
    }
  }
  RETURN_IF_ERROR(operations::Refusal(diagnostics));
  RETURN_IF_ERROR(operations::CheckSize(given));
  return changes;
}

void TakeFields(const vertex::Model& given, const FieldMask& mask, vertex::Model& version) {
  using google::protobuf::util::FieldMaskUtil;
  FieldMaskUtil::MergeOptions replacing;
  replacing.set_replace_repeated_fields(true);
  if (!mask.paths().empty()) FieldMaskUtil::MergeMessageTo(given, mask, replacing, &version);
}

StatusOr<vertex::Model> Update(store::Transaction& transaction, const vertex::Model& given,
                               const Changes& changes) {
  ASSIGN_OR_RETURN(vertex::Model named, GetModel(transaction, given.name()));
  // The SDK's Model.update() sends the version that it holds, under the model's plain name.
  const bool holds_another = !Contains(given.name(), "@") && !given.version_id().empty();
  const std::string held = holds_another ? given.version_id() : named.version_id();
  ASSIGN_OR_RETURN(auto versions, AllVersions(transaction, named.name()));
  const Nanos now = NowNanos();
  for (vertex::Model& version : versions) {
    const bool is_named = version.version_id() == named.version_id();
    TakeFields(given, changes.of_model, version);
    *version.mutable_update_time() = resource::ToTimestamp(now);
    if (is_named || version.version_id() == held) {
      TakeFields(given, changes.of_version, version);
      *version.mutable_version_update_time() = version.update_time();
    }
    if (version.version_id() == held) {
      RETURN_IF_ERROR(operations::Kind::CheckEtag(version, given.etag()));
      version.set_etag(Format("{:016}", now / kMicrosecond));
    }
    RETURN_IF_ERROR(PutVersion(transaction, version));
    if (is_named) named = version;
  }
  AddWhatIsSupported(named);
  return named;
}

StatusOr<vertex::Model> UpdateModel(store::Store* const& store,
                                    const vertex::UpdateModelRequest& request) {
  ASSIGN_OR_RETURN(const Changes changes, ChangesIn(request));
  return store->WriteFor<vertex::Model>([&](store::Transaction& transaction) {
    return Update(transaction, request.model(), changes);
  });
}

// `change` is an alias to add, or `-` and one to remove.
Status MergeAlias(std::string_view change, vertex::Model& version) {
  const bool removes = ConsumePrefix(change, "-");
  auto& aliases = *version.mutable_version_aliases();
  const auto found = std::ranges::find(aliases, change);
  if (found == aliases.end()) {
    RETURN_IF_ERROR(CheckAlias(change));
    if (!removes) aliases.Add(std::string(change));
  } else if (removes && change == kDefaultAlias) {
    return InvalidArgument("A model always has a default version. Give the alias to another one.");
  } else if (removes) {
    aliases.erase(found);
  }
  return OkStatus();
}

StatusOr<vertex::Model> MergeAliases(store::Store* const& store,
                                     const vertex::MergeVersionAliasesRequest& request) {
  if (request.version_aliases().empty())
    return InvalidArgument(
        "versionAliases is empty. Give ALIAS to add one, or -ALIAS to remove it.");
  return store->WriteFor<vertex::Model>(
      [&](store::Transaction& transaction) -> StatusOr<vertex::Model> {
        ASSIGN_OR_RETURN(vertex::Model version, GetModel(transaction, request.name()));
        for (const std::string& change : request.version_aliases())
          RETURN_IF_ERROR(MergeAlias(change, version));
        RETURN_IF_ERROR(operations::CheckSize(version));
        *version.mutable_version_update_time() = resource::ToTimestamp(NowNanos());
        RETURN_IF_ERROR(ClaimAliases(transaction, version));
        RETURN_IF_ERROR(PutVersion(transaction, version));
        AddWhatIsSupported(version);
        return version;
      });
}

}  // namespace

std::string ModelMethod(std::string_view name) {
  return Format("google.cloud.aiplatform.v1.ModelService/{}", name);
}

store::LinkTerms IdTerm(std::string term) {
  using resource::Comparison;
  return {.test = [term = std::move(term)](
                      const resource::FilterNode& node) -> StatusOr<resource::Predicate> {
    if (node.path != Strings{term}) return resource::Predicate();
    const bool wants_same = node.comparison == Comparison::kEqual;
    if (!wants_same && node.comparison != Comparison::kNotEqual)
      return InvalidArgument("A filter can compare {} only with = and !=.", term);
    return resource::Predicate(
        [wants_same, id = BaseName(node.value)](const google::protobuf::Message& resource) {
          return (BaseName(operations::Kind::NameOf(resource)) == id) == wants_same;
        });
  }};
}

void AddModelMethods(store::Store* store, rpc::MethodTable& methods) {
  methods.Bind(ModelMethod("GetModel"), GetAsAsked, store);
  methods.Bind(ModelMethod("ListModels"), ListModels, store);
  methods.Bind(ModelMethod("ListModelVersions"), ListVersions, store);
  methods.Bind(ModelMethod("UpdateModel"), UpdateModel, store);
  methods.Bind(ModelMethod("MergeVersionAliases"), MergeAliases, store);
  methods.Bind(kGetFiles, GetFiles, store);
}

void AddRoutes(rpc::RestGateway& rest) {
  rest.AddRoute("GET", "/shunter/v1/{name=projects/*/locations/*/models/*}:files", kGetFiles);
}

}  // namespace shunter::models
