#pragma once

#include <functional>
#include <string>

#include "api/operations/operations.h"
#include "base/subscribers.h"

// The operations that are not done when they are made: those that copy files or start a server.
namespace shunter::models {

// Stores one that is under way.
StatusOr<google::longrunning::Operation> BeginOperation(store::Transaction& transaction,
                                                        const std::string& name,
                                                        const google::protobuf::Message& metadata);
// These two do nothing to one that is done, or has been deleted.
Status CompleteOperation(store::Transaction& transaction, const std::string& name,
                         const google::protobuf::Message& response);
Status FailOperation(store::Transaction& transaction, const std::string& name, const Status& error);

// Has CancelOperation also call `cancel`, with the operation's stored name. Call it after
// operations::AddMethods().
void OnCancelOperation(rpc::MethodTable& methods, std::function<Status(const std::string&)> cancel);

// A request waits this long for its operation, which spares a client its first pause between polls.
inline constexpr Nanos kBriefWait = 500 * kMillisecond;

// OK unless it has failed.
Status OutcomeOf(const google::longrunning::Operation& operation);

// Tells of the end of operations, once that is on disk. Thread-safe.
class OperationEvents {
 public:
  // Once it is destroyed, its callback is not running and will not run again.
  using Subscription = Subscribers<>::Subscription;

  // The callback must be quick, and must not call this object.
  Subscription OnDone(const std::string& operation, std::function<void()> callback);
  void PublishDone(const std::string& operation) const;

  // The operation once it is done, or as it is after `patience`.
  StatusOr<google::longrunning::Operation> Await(store::Store& store, const std::string& operation,
                                                 Nanos patience);

 private:
  Subscribers<> subscribers_;
};

}  // namespace shunter::models
