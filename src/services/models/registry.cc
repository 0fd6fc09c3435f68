#include "services/models/registry.h"

#include <absl/strings/ascii.h>

#include <set>

#include "api/operations/operations.h"
#include "api/operations/ownership.h"
#include "api/operations/refusal.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/check_job.h"
#include "api/store/owners.h"
#include "base/crypto.h"
#include "google/cloud/aiplatform/v1/model_service.pb.h"
#include "services/jobs/calling_job.h"
#include "services/models/evaluations.h"
#include "services/models/model_methods.h"
#include "services/models/uris.h"
#include "services/models/versions.h"

namespace shunter::models {
namespace {

bool IsModelId(const std::string& id) {
  return id.size() <= 63 && !absl::ascii_isdigit(id[0]) && id[0] != '-' &&
         std::ranges::all_of(id, [](char c) {
           return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_' || c == '-';
         });
}

template <typename Metadata>
Metadata NewMetadata() {
  Metadata metadata;
  *metadata.mutable_generic_metadata() = operations::MetadataNow();
  return metadata;
}

// Only what a caller may set, so that a model which was read back can be sent again.
vertex::Model AsGiven(vertex::Model model) {
  model.clear_deployed_models();
  model.mutable_labels()->erase(std::string(kUploaderLabel));
  model.clear_training_pipeline();
  model.clear_original_model_info();
  model.clear_model_source_info();
  model.mutable_model_source_info()->set_source_type(vertex::ModelSourceInfo::CUSTOM);
  const std::set<std::string> aliases(model.version_aliases().begin(),
                                      model.version_aliases().end());
  if (std::ssize(aliases) != model.version_aliases_size())
    model.mutable_version_aliases()->Assign(aliases.begin(), aliases.end());
  return model;
}

// Names the version's model, and notes which model of that name is meant.
Status ChooseModel(const store::Snapshot& snapshot, const rpc::Caller& caller,
                   const vertex::UploadModelRequest& request, ModelTransfer::NewVersion& version) {
  if (request.parent_model().empty()) {
    ASSIGN_OR_RETURN(const std::string name,
                     Models().NameFor(request.parent(), request.model_id()));
    version.mutable_model()->set_name(name);
    if (!snapshot.Get<vertex::Model>(name).ok()) return OkStatus();
    return AlreadyExists("The model {} already exists. Give it as parentModel to add a version.",
                         name);
  }
  ASSIGN_OR_RETURN(const std::string name, StoredModelName(request.parent_model()));
  ASSIGN_OR_RETURN(const auto model, snapshot.Get<vertex::Model>(name));
  version.mutable_model()->set_name(name);
  version.set_model_create_nanos(resource::FromTimestamp(model.create_time()));
  // Earlier versions recorded no owner. The pipeline's was checked when that was made.
  ASSIGN_OR_RETURN(const std::string owner, store::OwnerOf(snapshot, name));
  if (owner.empty() && !version.model().training_pipeline().empty()) return OkStatus();
  return operations::AuthorizeOwner(snapshot, caller, "add a version to", name);
}

void CheckDescribedModel(const vertex::UploadModelRequest& request, const spec::Site& top,
                         const spec::Site& model_site) {
  const vertex::Model& model = request.model();
  if (request.parent_model().empty())
    spec::CheckDisplayName(model.display_name(), model_site.Field("displayName"));
  spec::CheckLabels(model.labels(), model_site.Field("labels"));
  for (const std::string& alias : model.version_aliases()) {
    if (const Status form = CheckAlias(alias); !form.ok())
      model_site.Field("versionAliases").Error("is wrong: {}", MessageOf(form));
  }
  if (const std::string& id = request.model_id(); !id.empty() && !IsModelId(id)) {
    top.Field("modelId").Error(
        R"(is {}. Use up to 63 lower-case letters, digits, "_" and "-", a letter first.)",
        Quoted(id));
  }
}

// Deletes all that is stored of the version, and adds the transfer that frees its files.
Status DeleteVersionIn(store::Transaction& transaction, const vertex::Model& version,
                       Strings& removals) {
  RETURN_IF_ERROR(CheckUnused(transaction, version));
  ASSIGN_OR_RETURN(const std::string copy, OwnCopyOf(transaction, version));
  if (!copy.empty()) {
    ASSIGN_OR_RETURN(removals.emplace_back(), Transfers::PlanRemoval(transaction, copy));
  }
  RETURN_IF_ERROR(transaction.DeleteBelow(VersionedName(version)));
  RETURN_IF_ERROR(transaction.DeleteBelow(StoredVersionName(version)));
  return transaction.Delete(StoredVersionName(version));
}

struct SourceVersion {
  vertex::Model version;
  std::string files;
};

StatusOr<SourceVersion> SourceVersionOf(store::Store& store, const std::string& name) {
  return store.ReadFor([&](const store::Snapshot& snapshot) -> StatusOr<SourceVersion> {
    ASSIGN_OR_RETURN(vertex::Model version, GetModel(snapshot, name));
    ASSIGN_OR_RETURN(std::string files, FilesOf(snapshot, version));
    return SourceVersion{.version = std::move(version), .files = std::move(files)};
  });
}

}  // namespace

void CheckUpload(const store::Snapshot& snapshot, const vertex::UploadModelRequest& request,
                 const spec::Site& top, const spec::Site& model_site) {
  CheckDescribedModel(request, top, model_site);
  const std::string& folder = request.model().artifact_uri();
  if (const Status uri = resource::ParseObjectUri(folder).status(); !folder.empty() && !uri.ok())
    model_site.Field("artifactUri").Error("is wrong: {}", MessageOf(uri));
  const std::string& id = request.model_id();
  if (!request.parent_model().empty()) {
    if (!snapshot.Get<vertex::Model>(StoredModelName(request.parent_model()).value_or("")).ok())
      top.Field("parentModel").Error("is {}, and there is no such model.", request.parent_model());
  } else if (snapshot.Get<vertex::Model>(Models().NameFor(request.parent(), id).value_or(""))
                 .ok()) {
    top.Field("modelId").Error("{} is taken. Give it as parentModel to add a version.", Quoted(id));
  }
}

StatusOr<Registry::Operation> Registry::Upload(const rpc::Caller& caller,
                                               const vertex::UploadModelRequest& request,
                                               const UploadOptions& options) {
  ModelTransfer transfer;
  transfer.set_source(request.model().artifact_uri());
  vertex::Model& model = *transfer.mutable_new_version()->mutable_model();
  model = AsGiven(request.model());
  model.set_training_pipeline(options.training_pipeline);
  if (!options.pipeline_job.empty()) model.set_pipeline_job(options.pipeline_job);
  if (jobs::IsJob(caller))
    (*model.mutable_labels())[std::string(kUploaderLabel)] = BaseName(caller.shell);
  return BeginVersion(caller, request, options, std::move(transfer),
                      NewMetadata<vertex::UploadModelOperationMetadata>());
}

StatusOr<Registry::Operation> Registry::Copy(const rpc::Caller& caller,
                                             const vertex::CopyModelRequest& request) {
  ASSIGN_OR_RETURN(const SourceVersion source,
                   SourceVersionOf(*parts_.store, request.source_model()));
  vertex::UploadModelRequest upload;
  upload.set_parent(request.parent());
  upload.set_model_id(request.model_id());
  upload.set_parent_model(request.parent_model());
  vertex::Model& model = *upload.mutable_model();
  model = AsGiven(source.version);
  model.clear_version_aliases();
  model.mutable_model_source_info()->set_copy(true);
  model.mutable_original_model_info()->set_model(VersionedName(source.version));
  ModelTransfer transfer;
  transfer.set_source(source.files);
  transfer.set_source_version(StoredVersionName(source.version));
  *transfer.mutable_new_version()->mutable_model() = model;
  return BeginVersion(caller, upload, {}, std::move(transfer),
                      NewMetadata<vertex::CopyModelOperationMetadata>());
}

StatusOr<Registry::Operation> Registry::BeginVersion(const rpc::Caller& caller,
                                                     const vertex::UploadModelRequest& request,
                                                     const UploadOptions& options,
                                                     ModelTransfer transfer,
                                                     const google::protobuf::Message& metadata) {
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(request.parent()));
  RETURN_IF_ERROR(operations::CheckSize(request.model()));
  spec::Diagnostics diagnostics;
  const spec::Site top(&diagnostics, "");
  CheckDescribedModel(request, top, top.Field("model"));
  RETURN_IF_ERROR(operations::Refusal(diagnostics));
  if (!transfer.source().empty()) {
    RETURN_IF_ERROR(CheckUri(*parts_.buckets, caller, "model.artifactUri", transfer.source(),
                             storage::Use::kRead));
  }
  // A public bucket's files are Google's to keep.
  if (parts_.public_buckets->Has(storage::BucketOfUri(transfer.source()))) transfer.clear_source();
  if (!transfer.source().empty()) {
    ASSIGN_OR_RETURN(const std::string bucket, BucketForCopyOf(transfer.source()));
    transfer.set_destination(Format("gs://{}/{}", bucket, resource::NewId()));
  }
  RETURN_IF_ERROR(parts_.projects->Use(place.project).status());
  const std::string id = options.operation_id.empty() ? resource::NewId() : options.operation_id;
  const std::string name = Format("{}/operations/{}", place.Parent(), id);
  transfer.set_name(TransferOf(name));
  transfer.set_operation(name);
  transfer.set_member(caller.member);
  const store::ActingFor acting(caller.member);
  Operation operation;
  RETURN_IF_ERROR(parts_.store->Write([&](store::Transaction& transaction) {
    if (transaction.Get<Operation>(name).ok()) return AlreadyExists("{} already exists.", name);
    RETURN_IF_ERROR(ChooseModel(transaction, caller, request, *transfer.mutable_new_version()));
    ASSIGN_OR_RETURN(operation, operations::Begin(transaction, name, metadata));
    RETURN_IF_ERROR(transaction.Put(transfer));
    return options.also ? options.also(transaction, name) : OkStatus();
  }));
  transfers_.Adopt(transfer.name());
  return operation;
}

// The copy of a private bucket's files is as private as they are.
StatusOr<std::string> Registry::BucketForCopyOf(const std::string& source) const {
  const std::string origin = storage::BucketOfUri(source);
  RETURN_IF_ERROR(parts_.buckets->Open(origin).status());
  ASSIGN_OR_RETURN(storage::Buckets::Owner owner, parts_.buckets->OwnerOf(origin));
  std::string bucket(storage::kModelsBucket);
  if (owner.is_private) {
    bucket += "-private-" + Sha256(owner.member).substr(0, 16);
  } else {
    owner.member.clear();
  }
  const Status made = parts_.buckets->Create(bucket, Json::object(), owner);
  RETURN_IF_ERROR(absl::IsAlreadyExists(made) ? parts_.buckets->SetOwner(bucket, owner) : made);
  return bucket;
}

StatusOr<Registry::Operation> Registry::Export(const rpc::Caller& caller,
                                               const vertex::ExportModelRequest& request,
                                               const operations::AlsoStore& also) {
  const auto& output = request.output_config();
  if (output.has_image_destination())
    return Unimplemented("shunter exports no images. Give only an artifactDestination.");
  if (!output.export_format_id().empty() && output.export_format_id() != kExportFormat) {
    return InvalidArgument("outputConfig.exportFormatId is {}; it must be {}.",
                           Quoted(output.export_format_id()), kExportFormat);
  }
  const std::string& prefix = output.artifact_destination().output_uri_prefix();
  RETURN_IF_ERROR(CheckUri(*parts_.buckets, caller, "outputConfig.artifactDestination", prefix,
                           storage::Use::kWrite));
  ASSIGN_OR_RETURN(const SourceVersion source, SourceVersionOf(*parts_.store, request.name()));
  if (source.files.empty() || parts_.public_buckets->Has(storage::BucketOfUri(source.files))) {
    return FailedPrecondition("The service has no files of {}, whose artifactUri is {}.",
                              VersionedName(source.version), Quoted(source.files));
  }
  RETURN_IF_ERROR(
      CheckUri(*parts_.buckets, caller, "The model's folder", source.files, storage::Use::kRead));
  RETURN_IF_ERROR(parts_.buckets->EnsureExists(storage::BucketOfUri(prefix), caller.member));

  ModelTransfer transfer;
  transfer.set_operation(
      Format("{}/operations/{}", resource::ParentNameOf(source.version.name()), resource::NewId()));
  transfer.set_name(TransferOf(transfer.operation()));
  transfer.set_source(source.files);
  transfer.set_source_version(StoredVersionName(source.version));
  transfer.set_destination(NewOutputFolder(prefix, "model-export", source.version.display_name()));
  auto metadata = NewMetadata<vertex::ExportModelOperationMetadata>();
  metadata.mutable_output_info()->set_artifact_output_uri(transfer.destination());
  Operation operation;
  RETURN_IF_ERROR(parts_.store->Write([&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(operation, operations::Begin(transaction, transfer.operation(), metadata));
    RETURN_IF_ERROR(transaction.Put(transfer));
    return also ? also(transaction, operation.name()) : OkStatus();
  }));
  transfers_.Adopt(transfer.name());
  return operation;
}

StatusOr<Registry::Operation> Registry::DeleteModel(const std::string& name) {
  if (Contains(name, "@"))
    return InvalidArgument("{} names a version. Give the model's name.", name);
  return Delete([&](store::Transaction& transaction, Strings& removals) -> StatusOr<Operation> {
    ASSIGN_OR_RETURN(const vertex::Model model, GetModel(transaction, name));
    ASSIGN_OR_RETURN(const auto versions, AllVersions(transaction, model.name()));
    for (const vertex::Model& version : versions)
      RETURN_IF_ERROR(DeleteVersionIn(transaction, version, removals));
    RETURN_IF_ERROR(transaction.Delete(model.name()));
    RETURN_IF_ERROR(transaction.DeleteBelow(model.name()));
    return operations::RecordDeletion(transaction, model.name());
  });
}

StatusOr<Registry::Operation> Registry::DeleteVersion(const std::string& name) {
  if (Cut(name, "@").second.empty())
    return InvalidArgument("{} names no version. End it in @ID or @ALIAS.", name);
  return Delete([&](store::Transaction& transaction, Strings& removals) -> StatusOr<Operation> {
    ASSIGN_OR_RETURN(const vertex::Model version, GetModel(transaction, name));
    if (HasAlias(version, kDefaultAlias)) {
      ASSIGN_OR_RETURN(const auto versions, AllVersions(transaction, version.name()));
      return FailedPrecondition(
          "{} is the {}.", VersionedName(version),
          versions.size() == 1 ? "only version. Delete the model instead"
                               : "default version. Give the alias `default` to another one first");
    }
    RETURN_IF_ERROR(KeepLastVersionId(transaction, version.name()));
    RETURN_IF_ERROR(DeleteVersionIn(transaction, version, removals));
    return operations::RecordDeletion(transaction, version.name());
  });
}

StatusOr<Registry::Operation> Registry::Delete(
    const std::function<StatusOr<Operation>(store::Transaction&, Strings&)>& work) {
  Operation operation;
  Strings removals;
  RETURN_IF_ERROR(parts_.store->WriteUrgently([&](store::Transaction& transaction) {
    removals.clear();
    ASSIGN_OR_RETURN(operation, work(transaction, removals));
    return OkStatus();
  }));
  for (const std::string& removal : removals) transfers_.Adopt(removal);
  return operation;
}

void Registry::AddMethods(rpc::MethodTable& methods) {
  const auto awaited = [this](const StatusOr<Operation>& begun) {
    return begun.ok() ? parts_.events->AwaitBriefly(begun->name()) : begun;
  };
  methods.Add<vertex::UploadModelRequest>(
      ModelMethod("UploadModel"), [=, this](const rpc::Caller& caller, const auto& request) {
        return awaited(Upload(caller, request));
      });
  methods.Add<vertex::CopyModelRequest>(ModelMethod("CopyModel"),
                                        [=, this](const rpc::Caller& caller, const auto& request) {
                                          return awaited(Copy(caller, request));
                                        });
  methods.Add<vertex::ExportModelRequest>(
      ModelMethod("ExportModel"), [=, this](const rpc::Caller& caller, const auto& request) {
        return awaited(Export(caller, request));
      });
  methods.Add<vertex::DeleteModelRequest>(
      ModelMethod("DeleteModel"),
      [this](const rpc::Caller&, const auto& request) { return DeleteModel(request.name()); });
  methods.Add<vertex::DeleteModelVersionRequest>(
      ModelMethod("DeleteModelVersion"),
      [this](const rpc::Caller&, const auto& request) { return DeleteVersion(request.name()); });
  AddModelMethods(parts_.store, methods);
  AddEvaluationMethods(parts_.store, methods);
}

}  // namespace shunter::models
