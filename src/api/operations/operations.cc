#include "api/operations/operations.h"

#include <google/protobuf/empty.pb.h>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/store/list.h"
#include "base/file.h"

namespace shunter::operations {
namespace {

namespace lro = google::longrunning;
using google::protobuf::Empty;

std::string Method(std::string_view name) {
  return Format("google.longrunning.Operations/{}", name);
}

StatusOr<lro::Operation> Get(store::Store& store, const std::string& name) {
  ASSIGN_OR_RETURN(const resource::Name parsed, resource::ParseName(name));
  if (!Contains("/" + parsed.rest, "/operations/")) {
    return InvalidArgument("{} is not the name of an operation.", Quoted(name));
  }
  return store.Get<lro::Operation>(parsed.Canonical());
}

StatusOr<lro::ListOperationsResponse> List(store::Store& store,
                                           const lro::ListOperationsRequest& request) {
  ASSIGN_OR_RETURN(const resource::Name parent, resource::ParseName(request.name()));
  lro::ListOperationsResponse response;
  RETURN_IF_ERROR(
      store::List(store, {.collection = parent.Canonical() + "/operations"}, request, response));
  return response;
}

StatusOr<Empty> Delete(store::Store& store, const std::string& name) {
  ASSIGN_OR_RETURN(const lro::Operation operation, Get(store, name));
  RETURN_IF_ERROR(store.Write(
      [&](store::Transaction& transaction) { return transaction.Delete(operation.name()); }));
  return Empty();
}

StatusOr<lro::Operation> Wait(const Parts& parts, const lro::WaitOperationRequest& request) {
  ASSIGN_OR_RETURN(const lro::Operation operation, Get(*parts.store, request.name()));
  return parts.events->AwaitBriefly(operation.name());
}

StatusOr<Empty> Cancel(const Parts& parts, const lro::CancelOperationRequest& request) {
  ASSIGN_OR_RETURN(const lro::Operation operation, Get(*parts.store, request.name()));
  if (!operation.done()) RETURN_IF_ERROR(parts.cancel(operation.name()));
  return Empty();
}

}  // namespace

vertex::GenericOperationMetadata MetadataNow() {
  vertex::GenericOperationMetadata metadata;
  *metadata.mutable_create_time() = resource::ToTimestamp(NowNanos());
  *metadata.mutable_update_time() = metadata.create_time();
  return metadata;
}

StatusOr<lro::Operation> RecordDone(store::Transaction& transaction, const std::string& parent,
                                    const google::protobuf::Message& metadata,
                                    const google::protobuf::Message& response) {
  lro::Operation operation;
  operation.set_name(Format("{}/operations/{}", parent, resource::NewId()));
  operation.set_done(true);
  operation.mutable_metadata()->PackFrom(metadata);
  operation.mutable_response()->PackFrom(response);
  RETURN_IF_ERROR(transaction.Put(operation));
  return operation;
}

StatusOr<lro::Operation> RecordDeletion(store::Transaction& transaction, const std::string& name) {
  vertex::DeleteOperationMetadata metadata;
  *metadata.mutable_generic_metadata() = MetadataNow();
  return RecordDone(transaction, resource::ParentNameOf(name), metadata, Empty());
}

StatusOr<lro::Operation> DeleteResources(store::Store& store, const std::string& name,
                                         const std::function<Status(store::Transaction&)>& first) {
  lro::Operation operation;
  RETURN_IF_ERROR(store.WriteUrgently([&](store::Transaction& transaction) {
    if (first) RETURN_IF_ERROR(first(transaction));
    RETURN_IF_ERROR(transaction.Delete(name));
    RETURN_IF_ERROR(transaction.DeleteBelow(name));
    ASSIGN_OR_RETURN(operation, RecordDeletion(transaction, name));
    return OkStatus();
  }));
  return operation;
}

void AddMethods(const Parts& parts, rpc::MethodTable& methods) {
  store::Store* store = parts.store;
  methods.Add<lro::GetOperationRequest>(
      Method("GetOperation"),
      [store](const rpc::Caller&, const auto& request) { return Get(*store, request.name()); });
  methods.Bind(Method("WaitOperation"), Wait, parts);
  methods.Bind(Method("CancelOperation"), Cancel, parts);
  methods.Add<lro::ListOperationsRequest>(
      Method("ListOperations"),
      [store](const rpc::Caller&, const auto& request) { return List(*store, request); });
  methods.Add<lro::DeleteOperationRequest>(
      Method("DeleteOperation"),
      [store](const rpc::Caller&, const auto& request) { return Delete(*store, request.name()); });
}

void AddRoutes(rpc::RestGateway& rest) {
  const std::string one = "/v1/{name=projects/**/operations/*}";
  rest.AddRoute("GET", one, Method("GetOperation"));
  rest.AddRoute("DELETE", one, Method("DeleteOperation"));
  rest.AddRoute("POST", one + ":wait", Method("WaitOperation"));
  rest.AddRoute("POST", one + ":cancel", Method("CancelOperation"));
  rest.AddRoute("GET", "/v1/{name=projects/**}/operations", Method("ListOperations"));
}

}  // namespace shunter::operations
