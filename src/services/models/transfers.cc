#include "services/models/transfers.h"

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/store/owners.h"
#include "google/cloud/aiplatform/v1/model_service.pb.h"
#include "services/models/folder_copy.h"
#include "services/models/versions.h"
#include "services/storage/bucket_access.h"
#include "services/storage/object_name.h"

namespace shunter::models {
namespace {

constexpr const char* kTransfers = "modelTransfers";
constexpr Nanos kTurnLength = 100 * kMillisecond;

StatusOr<FolderCopy::Place> PlaceOf(const storage::Buckets& buckets, const std::string& uri) {
  ASSIGN_OR_RETURN(const resource::ObjectUri parts, resource::ParseObjectUri(uri));
  ASSIGN_OR_RETURN(storage::Bucket bucket, buckets.Open(parts.bucket));
  ASSIGN_OR_RETURN(std::string path,
                   parts.object.empty() ? std::string() : storage::PathOfObject(parts.object));
  return FolderCopy::Place{.bucket = std::move(bucket), .path = std::move(path)};
}

FolderCopy::Way WayOf(const ModelTransfer& transfer) {
  if (!transfer.has_new_version()) return FolderCopy::Way::kExport;
  return storage::IsModelsBucket(storage::BucketOfUri(transfer.source())) ? FolderCopy::Way::kShare
                                                                          : FolderCopy::Way::kKeep;
}

// Turns the transfer into the removal of what it has copied.
Status Abandon(store::Transaction& transaction, ModelTransfer transfer, const Status& error) {
  RETURN_IF_ERROR(operations::Fail(transaction, transfer.operation(), error));
  transfer.clear_source();
  transfer.clear_new_version();
  return transaction.Put(transfer);
}

// What has happened in the registry since the transfer was asked for may stand in its way.
Status CheckStillWanted(const store::Snapshot& snapshot, const ModelTransfer& transfer) {
  if (!transfer.source_version().empty() &&
      absl::IsNotFound(snapshot.Get<vertex::Model>(transfer.source_version()).status()))
    return NotFound("The version was deleted while it was copied.");
  if (!transfer.has_new_version()) return OkStatus();
  const std::string& name = transfer.new_version().model().name();
  const StatusOr<vertex::Model> model = snapshot.Get<vertex::Model>(name);
  RETURN_IF_ERROR(UnlessNotFound(model.status()));
  const Nanos expected = transfer.new_version().model_create_nanos();
  if (expected == (model.ok() ? resource::FromTimestamp(model->create_time()) : 0))
    return OkStatus();
  return expected == 0 ? AlreadyExists("The model {} already exists.", name)
                       : NotFound("The model {} has been deleted.", name);
}

template <typename Response>
Response ResponseFor(const vertex::Model& version) {
  Response response;
  response.set_model(version.name());
  response.set_model_version_id(version.version_id());
  return response;
}

Status Complete(store::Transaction& transaction, const ModelTransfer& transfer) {
  if (const Status wanted = CheckStillWanted(transaction, transfer); !wanted.ok())
    return Abandon(transaction, transfer, wanted);
  RETURN_IF_ERROR(transaction.Delete(transfer.name()));
  const std::string& operation = transfer.operation();
  if (!transfer.has_new_version())
    return operations::Complete(transaction, operation, vertex::ExportModelResponse());
  vertex::Model version = transfer.new_version().model();
  const store::ActingFor acting(transfer.member());
  RETURN_IF_ERROR(AddVersion(transaction, transfer.destination(), version));
  if (transfer.source_version().empty()) {
    return operations::Complete(transaction, operation,
                                ResponseFor<vertex::UploadModelResponse>(version));
  }
  return operations::Complete(transaction, operation,
                              ResponseFor<vertex::CopyModelResponse>(version));
}

bool IsRemoval(const ModelTransfer& transfer) {
  return transfer.source().empty() && !transfer.has_new_version();
}

class LiveTransfer final : public Controller::Resource {
 public:
  LiveTransfer(Transfers::Parts parts, std::string name) : parts_(parts), name_(std::move(name)) {}

  StatusOr<std::optional<Nanos>> Reconcile() override {
    const StatusOr<ModelTransfer> transfer = parts_.store->Get<ModelTransfer>(name_);
    if (absl::IsNotFound(transfer.status())) return std::nullopt;
    RETURN_IF_ERROR(transfer.status());
    RETURN_IF_ERROR(IsRemoval(*transfer) ? Remove(*transfer) : Advance(*transfer));
    return 0;
  }

 private:
  Status Remove(const ModelTransfer& transfer) {
    copy_.reset();
    const StatusOr<FolderCopy::Place> place = PlaceOf(*parts_.buckets, transfer.destination());
    if (place.ok()) RETURN_IF_ERROR(FolderCopy::Remove(*place));
    return parts_.store->WriteUrgently(
        [&](store::Transaction& transaction) { return transaction.Delete(name_); });
  }

  StatusOr<bool> CopySome(const ModelTransfer& transfer) {
    if (transfer.source().empty()) return true;
    if (!copy_) {
      ASSIGN_OR_RETURN(FolderCopy::Place from, PlaceOf(*parts_.buckets, transfer.source()));
      ASSIGN_OR_RETURN(FolderCopy::Place to, PlaceOf(*parts_.buckets, transfer.destination()));
      copy_ = std::make_unique<FolderCopy>(std::move(from), std::move(to), WayOf(transfer));
    }
    return copy_->Advance(kTurnLength);
  }

  Status Advance(const ModelTransfer& transfer) {
    const StatusOr<bool> copied = CopySome(transfer);
    if (copied.ok() && !*copied) return OkStatus();
    // The copy may have filled the disk.
    RETURN_IF_ERROR(parts_.store->WriteUrgently([&](store::Transaction& transaction) {
      ASSIGN_OR_RETURN(const auto latest, transaction.Get<ModelTransfer>(name_));
      if (IsRemoval(latest)) return OkStatus();
      return copied.ok() ? Complete(transaction, latest)
                         : Abandon(transaction, latest, copied.status());
    }));
    parts_.events->PublishDone(transfer.operation());
    return OkStatus();
  }

  const Transfers::Parts parts_;
  const std::string name_;
  std::unique_ptr<FolderCopy> copy_;
};

StatusOr<Strings> StoredTransfers(store::Store& store, int64_t last_held) {
  Strings names;
  RETURN_IF_ERROR(store::FindLive<ModelTransfer>(
      store, {.collection = kTransfers, .oldest_first = true, .from = last_held + 1},
      [](const ModelTransfer&) { return true; }, names));
  return names;
}

}  // namespace

std::string TransferOf(const std::string& operation) {
  return JoinPath(kTransfers, BaseName(operation));
}

Transfers::Transfers(Parts parts, int64_t last_held)
    : parts_(parts),
      controller_({.scan = [=] { return StoredTransfers(*parts.store, last_held); },
                   .load =
                       [=](const std::string& name, const Controller::Waker&) {
                         return Controller::Loaded(std::make_unique<LiveTransfer>(parts, name));
                       }}) {}

Status Transfers::Cancel(const std::string& operation) const {
  RETURN_IF_ERROR(parts_.store->WriteUrgently([&](store::Transaction& transaction) {
    const StatusOr<ModelTransfer> transfer = transaction.Get<ModelTransfer>(TransferOf(operation));
    if (!transfer.ok() || transfer->operation() != operation)
      return UnlessNotFound(transfer.status());
    return Abandon(transaction, *transfer, absl::CancelledError("The operation was cancelled."));
  }));
  parts_.events->PublishDone(operation);
  return OkStatus();
}

StatusOr<std::string> Transfers::PlanRemoval(store::Transaction& transaction,
                                             const std::string& folder) {
  ModelTransfer removal;
  removal.set_name(JoinPath(kTransfers, resource::NewId()));
  removal.set_destination(folder);
  RETURN_IF_ERROR(transaction.Put(removal));
  return removal.name();
}

}  // namespace shunter::models
