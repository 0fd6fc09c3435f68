#include "services/storage/storage_control.h"

#include "google/storage/control/v2/storage_control.pb.h"

namespace shunter::storage {

void AddStorageControlMethods(const Buckets* buckets, rpc::MethodTable& methods) {
  namespace control = google::storage::control::v2;
  methods.Add<control::GetStorageLayoutRequest>(
      "google.storage.control.v2.StorageControl/GetStorageLayout",
      [buckets](const rpc::Caller&, const auto& request) -> StatusOr<control::StorageLayout> {
        // projects/_/buckets/BUCKET/storageLayout
        RETURN_IF_ERROR(buckets->Open(BaseName(ParentOf(request.name()))).status());
        control::StorageLayout layout;
        layout.set_name(request.name());
        layout.set_location_type("region");
        return layout;
      });
}

}  // namespace shunter::storage
