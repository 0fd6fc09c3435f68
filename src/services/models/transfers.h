#pragma once

#include <string>

#include "api/operations/under_way.h"
#include "base/controller.h"
#include "proto/models.pb.h"
#include "services/storage/buckets.h"

namespace shunter::models {

// The transfer that carries out an operation.
std::string TransferOf(const std::string& operation);

// Carries out the stored ModelTransfer records: it copies the files, and then stores the version
// and ends the operation in one commit. Copies take turns, so a large one holds up no other.
// Thread-safe.
class Transfers {
 public:
  struct Parts {
    store::Store* store;
    storage::Buckets* buckets;
    operations::Events* events;
  };

  // It leaves the records up to the position `last_held` in the store alone.
  Transfers(Parts parts, int64_t last_held);

  void Start() { controller_.ScanAndStart(); }
  size_t Count() const { return controller_.Count(); }
  Nanos StalledFor() const { return controller_.StalledFor(); }

  // For a record that has just been stored.
  void Adopt(const std::string& name) { controller_.Add(name); }
  // Ends the operation as cancelled, unless it is done. What has been copied is removed.
  Status Cancel(const std::string& operation) const;

  // Stores a transfer that removes `folder`, and returns its name.
  static StatusOr<std::string> PlanRemoval(store::Transaction& transaction,
                                           const std::string& folder);

 private:
  const Parts parts_;
  Controller controller_;
};

}  // namespace shunter::models
