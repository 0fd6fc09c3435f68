#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "api/operations/under_way.h"
#include "api/rpc/method_table.h"
#include "api/rpc/rest_gateway.h"
#include "api/spec/job_shape.h"
#include "api/store/store.h"
#include "google/cloud/aiplatform/v1/operation.pb.h"
#include "google/longrunning/operations.pb.h"

namespace shunter::operations {

vertex::GenericOperationMetadata MetadataNow();

// Stores, as part of the transaction that did the work, an operation that is already done.
// `parent` is a location, or the resource with which the operation is to be deleted.
StatusOr<google::longrunning::Operation> RecordDone(store::Transaction& transaction,
                                                    const std::string& parent,
                                                    const google::protobuf::Message& metadata,
                                                    const google::protobuf::Message& response);

// The same for the deletion of `name`, below its parent.
StatusOr<google::longrunning::Operation> RecordDeletion(store::Transaction& transaction,
                                                        const std::string& name);

// Deletes a resource and all that is stored below it. `first` runs before that in the same commit,
// and may refuse the deletion.
StatusOr<google::longrunning::Operation> DeleteResources(
    store::Store& store, const std::string& name,
    const std::function<Status(store::Transaction&)>& first = nullptr);

struct Parts {
  store::Store* store;
  Events* events;
  // Stops the work of an operation that is under way, given its stored name.
  std::function<Status(const std::string&)> cancel;
};

// The google.longrunning.Operations service, and the routes that Vertex gives it.
void AddMethods(const Parts& parts, rpc::MethodTable& methods);
void AddRoutes(rpc::RestGateway& rest);

}  // namespace shunter::operations
