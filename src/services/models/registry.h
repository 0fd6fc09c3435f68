#pragma once

#include <functional>
#include <string>

#include "api/spec/diagnostic.h"
#include "services/models/transfers.h"
#include "services/projects/projects.h"
#include "services/storage/public_buckets.h"

namespace google::cloud::aiplatform::v1 {
class CopyModelRequest;
class ExportModelRequest;
class UploadModelRequest;
}  // namespace google::cloud::aiplatform::v1

namespace shunter::models {

struct UploadOptions {
  // What made the version, if a pipeline of either kind did.
  std::string pipeline_job;
  std::string training_pipeline;
  // A new one if empty. ALREADY_EXISTS if there is such an operation.
  std::string operation_id;
  operations::AlsoStore also;
};

// What would keep a model from being uploaded, but for its files. `model_site` is where the
// request's model was given.
void CheckUpload(const store::Snapshot& snapshot, const vertex::UploadModelRequest& request,
                 const spec::Site& top, const spec::Site& model_site);

// All that ModelService does with files. A version gets a copy of its own in a bucket of the
// service's. Each call checks what its caller may do. Thread-safe.
class Registry {
 public:
  using Operation = google::longrunning::Operation;

  struct Parts {
    store::Store* store;
    storage::Buckets* buckets;
    const storage::PublicBuckets* public_buckets;
    projects::Projects* projects;
    operations::Events* events;
  };

  // It leaves the copies that were begun up to the position `last_held` in the store alone.
  Registry(Parts parts, int64_t last_held)
      : parts_(parts),
        transfers_({.store = parts.store, .buckets = parts.buckets, .events = parts.events},
                   last_held) {}

  void Start() { transfers_.Start(); }
  size_t LiveTransferCount() const { return transfers_.Count(); }
  Nanos StalledFor() const { return transfers_.StalledFor(); }

  // These three return once the operation is stored. It is carried out across restarts.
  StatusOr<Operation> Upload(const rpc::Caller& caller, const vertex::UploadModelRequest& request,
                             const UploadOptions& options = {});
  StatusOr<Operation> Copy(const rpc::Caller& caller, const vertex::CopyModelRequest& request);
  StatusOr<Operation> Export(const rpc::Caller& caller, const vertex::ExportModelRequest& request,
                             const operations::AlsoStore& also = nullptr);

  // OK for an operation that is done, or is of none of the three.
  Status CancelTransfer(const std::string& operation) { return transfers_.Cancel(operation); }

  // The caller is known to own the model.
  StatusOr<Operation> DeleteModel(const std::string& name);
  StatusOr<Operation> DeleteVersion(const std::string& name);

  // All of ModelService.
  void AddMethods(rpc::MethodTable& methods);

 private:
  // Stores a version that is described as an upload's is. `transfer` has its source.
  StatusOr<Operation> BeginVersion(const rpc::Caller& caller,
                                   const vertex::UploadModelRequest& request,
                                   const UploadOptions& options, ModelTransfer transfer,
                                   const google::protobuf::Message& metadata);
  StatusOr<std::string> BucketForCopyOf(const std::string& source) const;
  StatusOr<Operation> Delete(
      const std::function<StatusOr<Operation>(store::Transaction&, Strings& removals)>& work);

  const Parts parts_;
  Transfers transfers_;
};

}  // namespace shunter::models
