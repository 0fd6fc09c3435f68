#include "api/operations/under_way.h"

#include "api/rpc/method_table.h"
#include "base/event.h"

namespace shunter::operations {
namespace {

Status EndOperation(store::Transaction& transaction, const std::string& name,
                    const std::function<void(google::longrunning::Operation&)>& set_result) {
  auto operation = transaction.Get<google::longrunning::Operation>(name);
  if (!operation.ok() || operation->done()) return UnlessNotFound(operation.status());
  operation->set_done(true);
  set_result(*operation);
  return transaction.Put(*operation);
}

}  // namespace

StatusOr<google::longrunning::Operation> Begin(store::Transaction& transaction,
                                               const std::string& name,
                                               const google::protobuf::Message& metadata) {
  google::longrunning::Operation operation;
  operation.set_name(name);
  operation.mutable_metadata()->PackFrom(metadata);
  RETURN_IF_ERROR(transaction.Put(operation));
  return operation;
}

Status Complete(store::Transaction& transaction, const std::string& name,
                const google::protobuf::Message& response) {
  return EndOperation(transaction, name,
                      [&](auto& operation) { operation.mutable_response()->PackFrom(response); });
}

Status Fail(store::Transaction& transaction, const std::string& name, const Status& error) {
  return EndOperation(transaction, name, [&](auto& operation) {
    *operation.mutable_error() = rpc::ToProto({error.code(), ToUtf8(MessageOf(error))});
  });
}

Status OutcomeOf(const google::longrunning::Operation& operation) {
  return {static_cast<StatusCode>(operation.error().code()), operation.error().message()};
}

Events::Subscription Events::OnDone(const std::string& operation, std::function<void()> callback) {
  return subscribers_.Add(operation, std::move(callback));
}

void Events::PublishDone(const std::string& operation) const { subscribers_.Publish(operation); }

StatusOr<google::longrunning::Operation> Events::AwaitBriefly(const std::string& operation) {
  constexpr Nanos kPatience = 500 * kMillisecond;
  Event done;
  const Subscription subscription = OnDone(operation, [&] { done.Notify(); });
  auto found = store_->Get<google::longrunning::Operation>(operation);
  if (!found.ok() || found->done() || !done.WaitUntil(NowNanos() + kPatience)) return found;
  return store_->Get<google::longrunning::Operation>(operation);
}

}  // namespace shunter::operations
