#include "services/models/model_operations.h"

#include "api/operations/kind.h"
#include "api/resource/names.h"
#include "base/event.h"

namespace shunter::models {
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

StatusOr<google::longrunning::Operation> BeginOperation(store::Transaction& transaction,
                                                        const std::string& name,
                                                        const google::protobuf::Message& metadata) {
  google::longrunning::Operation operation;
  operation.set_name(name);
  operation.mutable_metadata()->PackFrom(metadata);
  RETURN_IF_ERROR(transaction.Put(operation));
  return operation;
}

Status CompleteOperation(store::Transaction& transaction, const std::string& name,
                         const google::protobuf::Message& response) {
  return EndOperation(transaction, name,
                      [&](auto& operation) { operation.mutable_response()->PackFrom(response); });
}

Status FailOperation(store::Transaction& transaction, const std::string& name,
                     const Status& error) {
  return EndOperation(transaction, name, [&](auto& operation) {
    *operation.mutable_error() = rpc::ToProto({error.code(), ToUtf8(MessageOf(error))});
  });
}

void OnCancelOperation(rpc::MethodTable& methods,
                       std::function<Status(const std::string&)> cancel) {
  auto& call = methods.All().at("google.longrunning.Operations/CancelOperation").call;
  call =
      [cancel = std::move(cancel), earlier = call](
          const rpc::Caller& caller,
          const google::protobuf::Message& request) -> StatusOr<rpc::MethodTable::MessagePointer> {
    ASSIGN_OR_RETURN(const resource::Name name,
                     resource::ParseName(operations::Kind::NameOf(request)));
    RETURN_IF_ERROR(cancel(name.Canonical()));
    return earlier(caller, request);
  };
}

Status OutcomeOf(const google::longrunning::Operation& operation) {
  return {static_cast<StatusCode>(operation.error().code()), operation.error().message()};
}

OperationEvents::Subscription OperationEvents::OnDone(const std::string& operation,
                                                      std::function<void()> callback) {
  return subscribers_.Add(operation, std::move(callback));
}

void OperationEvents::PublishDone(const std::string& operation) const {
  subscribers_.Publish(operation);
}

StatusOr<google::longrunning::Operation> OperationEvents::Await(store::Store& store,
                                                                const std::string& operation,
                                                                Nanos patience) {
  Event done;
  const Subscription subscription = OnDone(operation, [&] { done.Notify(); });
  auto found = store.Get<google::longrunning::Operation>(operation);
  if (!found.ok() || found->done() || !done.WaitUntil(NowNanos() + patience)) return found;
  return store.Get<google::longrunning::Operation>(operation);
}

}  // namespace shunter::models
