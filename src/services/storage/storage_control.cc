#include "services/storage/storage_control.h"

#include "google/storage/control/v2/storage_control.pb.h"
#include "services/storage/bucket_access.h"

namespace shunter::storage {

void AddStorageControlMethods(const Buckets* buckets, rpc::MethodTable& methods) {
  namespace control = google::storage::control::v2;
  methods.Add<control::GetStorageLayoutRequest>(
      "google.storage.control.v2.StorageControl/GetStorageLayout",
      [buckets](const rpc::Caller& caller,
                const auto& request) -> StatusOr<control::StorageLayout> {
        // projects/_/buckets/BUCKET/storageLayout
        const std::string bucket = BaseName(ParentOf(request.name()));
        RETURN_IF_ERROR(AuthorizeUse(*buckets, caller, bucket, Use::kRead));
        RETURN_IF_ERROR(buckets->Open(bucket).status());
        control::StorageLayout layout;
        layout.set_name(request.name());
        layout.set_location_type("region");
        return layout;
      });
}

}  // namespace shunter::storage
