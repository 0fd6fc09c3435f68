#pragma once

#include <functional>
#include <string>

#include "api/store/store.h"
#include "base/subscribers.h"
#include "google/longrunning/operations.pb.h"

// The operations that are not done when they are made, such as those that copy a model's files.
namespace shunter::operations {

// Writes more in the commit that stores an operation, whose name it is given.
using AlsoStore = std::function<Status(store::Transaction&, const std::string& operation)>;

// Stores one that is under way.
StatusOr<google::longrunning::Operation> Begin(store::Transaction& transaction,
                                               const std::string& name,
                                               const google::protobuf::Message& metadata);
// These two do nothing to one that is done, or has been deleted.
Status Complete(store::Transaction& transaction, const std::string& name,
                const google::protobuf::Message& response);
Status Fail(store::Transaction& transaction, const std::string& name, const Status& error);

// OK unless it has failed.
Status OutcomeOf(const google::longrunning::Operation& operation);

// Tells of the end of operations, once that is on disk. Thread-safe.
class Events {
 public:
  // Once it is destroyed, its callback is not running and will not run again.
  using Subscription = Subscribers<>::Subscription;

  explicit Events(store::Store* store) : store_(store) {}

  // The callback must be quick, and must not call this object.
  Subscription OnDone(const std::string& operation, std::function<void()> callback);
  void PublishDone(const std::string& operation) const;

  // The operation once it is done, or as it is after half a second. That spares a client its first
  // pause between polls.
  StatusOr<google::longrunning::Operation> AwaitBriefly(const std::string& operation);

 private:
  store::Store* store_;
  Subscribers<> subscribers_;
};

}  // namespace shunter::operations
