#include "api/operations/ownership.h"
#include "api/resource/names.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/metadata_service.pb.h"
#include "services/tracking/metadata/filter_terms.h"
#include "services/tracking/metadata/graph.h"
#include "services/tracking/metadata/service.h"

namespace shunter::metadata {
namespace {

using google::longrunning::Operation;
using operations::Kind;
using store::Transaction;

constexpr int kPurgeSample = 100;

StatusOr<Operation> CreateStore(const Parts& parts,
                                const vertex::CreateMetadataStoreRequest& request) {
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(request.parent()));
  ASSIGN_OR_RETURN(const std::string name,
                   Stores().NameFor(request.parent(), request.metadata_store_id()));
  RETURN_IF_ERROR(parts.projects->Use(place.project).status());
  return parts.store->WriteFor<Operation>([&](Transaction& transaction) -> StatusOr<Operation> {
    vertex::MetadataStore store = request.metadata_store();
    RETURN_IF_ERROR(Stores().Insert(transaction, name, store));
    vertex::CreateMetadataStoreOperationMetadata metadata;
    *metadata.mutable_generic_metadata() = operations::MetadataNow();
    return operations::RecordDone(transaction, name, metadata, store);
  });
}

StatusOr<Operation> DeleteStore(const Parts& parts,
                                const vertex::DeleteMetadataStoreRequest& request) {
  return parts.store->WriteFor<Operation>([&](Transaction& transaction) -> StatusOr<Operation> {
    ASSIGN_OR_RETURN(const auto store,
                     Stores().Get<vertex::MetadataStore>(transaction, request.name()));
    vertex::DeleteMetadataStoreOperationMetadata metadata;
    *metadata.mutable_generic_metadata() = operations::MetadataNow();
    RETURN_IF_ERROR(transaction.Delete(store.name()));
    RETURN_IF_ERROR(transaction.DeleteBelow(store.name()));
    return operations::RecordDone(transaction, resource::ParentNameOf(store.name()), metadata,
                                  google::protobuf::Empty());
  });
}

Status InsertNode(Transaction& transaction, const Kind& kind, const std::string& name,
                  google::protobuf::Message& node) {
  if (auto* context = dynamic_cast<vertex::Context*>(&node)) context->clear_parent_contexts();
  // The SDK's `metadata` property raises for a node that has none.
  node.GetReflection()->MutableMessage(&node, node.GetDescriptor()->FindFieldByName("metadata"));
  RETURN_IF_ERROR(EnsureDefaultStore(transaction, name));
  return kind.Insert(transaction, name, node);
}

template <typename Node>
StatusOr<Node> CreateNode(const Parts& parts, const Kind& kind, const std::string& parent,
                          const std::string& id, Node node) {
  ASSIGN_OR_RETURN(const std::string name, kind.NameFor(parent, id));
  RETURN_IF_ERROR(parts.store->Write(
      [&](Transaction& transaction) { return InsertNode(transaction, kind, name, node); }));
  return node;
}

template <typename Node>
StatusOr<Node> UpdateNode(const Parts& parts, const Kind& kind, const auto& request, Node node) {
  ASSIGN_OR_RETURN(const std::string name, kind.Canonical(node.name()));
  RETURN_IF_ERROR(parts.store->Write([&](Transaction& transaction) {
    const Status updated = kind.Update(transaction, request.update_mask(), node);
    const bool create = absl::IsNotFound(updated) && request.allow_missing();
    return create ? InsertNode(transaction, kind, name, node) : updated;
  }));
  return node;
}

// Removing a context also changes its children, which may be a colleague's runs.
Status AuthorizeRemoval(const store::Snapshot& snapshot, const rpc::Caller& caller,
                        const std::string& node) {
  RETURN_IF_ERROR(UnlessNotFound(operations::AuthorizeOwner(snapshot, caller, "delete", node)));
  ASSIGN_OR_RETURN(const auto children, LinksOf(snapshot, node, Relation::kChild));
  for (const MetadataLink& child : children) {
    RETURN_IF_ERROR(UnlessNotFound(operations::AuthorizeOwner(
        snapshot, caller, Format("delete {}, which holds", BaseName(node)), child.target())));
  }
  return OkStatus();
}

Status RemoveAs(const rpc::Caller& caller, Transaction& transaction, const std::string& node) {
  if (!caller.IsAdministrator()) RETURN_IF_ERROR(AuthorizeRemoval(transaction, caller, node));
  return RemoveNode(transaction, node);
}

Status RemoveWithChildren(const rpc::Caller& caller, Transaction& transaction,
                          const std::string& context) {
  for (Strings pending = {context}; !pending.empty();) {
    const std::string next = std::move(pending.back());
    pending.pop_back();
    ASSIGN_OR_RETURN(const auto children, LinksOf(transaction, next, Relation::kChild));
    for (const MetadataLink& child : children) pending.push_back(child.target());
    RETURN_IF_ERROR(RemoveAs(caller, transaction, next));
  }
  return OkStatus();
}

StatusOr<Operation> DeleteNode(const Parts& parts, const rpc::Caller& caller, const Kind& kind,
                               const std::string& given, const std::string& etag,
                               bool with_children = false) {
  ASSIGN_OR_RETURN(const std::string name, kind.Canonical(given));
  return parts.store->WriteFor<Operation>([&](Transaction& transaction) -> StatusOr<Operation> {
    const std::unique_ptr<Kind::Message> node = kind.New();
    RETURN_IF_ERROR(transaction.Load(name, *node));
    RETURN_IF_ERROR(Kind::CheckEtag(*node, etag));
    RETURN_IF_ERROR(with_children ? RemoveWithChildren(caller, transaction, name)
                                  : RemoveAs(caller, transaction, name));
    return operations::RecordDeletion(transaction, name);
  });
}

StatusOr<Strings> NamesMatching(const Parts& parts, const Kind& kind, const std::string& parent,
                                const std::string& filter) {
  if (Trim(filter).empty()) return InvalidArgument("A purge needs a filter.");
  ASSIGN_OR_RETURN(const store::Range range, kind.RangeIn(*parts.store, parent));
  const std::unique_ptr<Kind::Message> node = kind.New();
  ASSIGN_OR_RETURN(const resource::FilterNode parsed, resource::ParseFilter(filter));
  const google::protobuf::Descriptor* type = node->GetDescriptor();
  ASSIGN_OR_RETURN(const auto matches,
                   resource::CompileFilter(parsed, type, FilterTerms(parts.store, type).test));
  Strings names;
  RETURN_IF_ERROR(parts.store->Read([&](const store::Snapshot& snapshot) {
    return snapshot.Scan(range, *node, [&](int64_t /*position*/) {
      if (matches(*node)) names.push_back(Kind::NameOf(*node));
      return true;
    });
  }));
  return names;
}

template <typename Request, typename Response>
void AddNodeList(const Parts& parts, std::string_view name, const Kind& kind,
                 rpc::MethodTable& methods) {
  const store::LinkTerms terms = FilterTerms(parts.store, kind.New()->GetDescriptor());
  methods.Add<Request>(
      MethodName(name),
      [=, kind = &kind](const rpc::Caller&, const Request& request) -> StatusOr<Response> {
        Response response;
        const StatusOr<store::Range> range = kind->RangeIn(*parts.store, request.parent());
        // The default store is made with its first node, and is empty until then.
        if (absl::IsNotFound(range.status()) && BaseName(request.parent()) == "default")
          return response;
        RETURN_IF_ERROR(range.status());
        RETURN_IF_ERROR(store::List(*parts.store, *range, request, response, nullptr,
                                    store::Assembly::kAfterFilter, terms));
        return response;
      });
}

template <typename Request, typename Response, typename Metadata>
void AddPurge(const Parts& parts, std::string_view name, const Kind& kind,
              rpc::MethodTable& methods) {
  methods.Add<Request>(MethodName(name), [parts, kind = &kind](const rpc::Caller& caller,
                                                               const Request& request) {
    const StatusOr<Strings> names = NamesMatching(parts, *kind, request.parent(), request.filter());
    return parts.store->WriteFor<Operation>([&](Transaction& transaction) -> StatusOr<Operation> {
      RETURN_IF_ERROR(names.status());
      ASSIGN_OR_RETURN(const std::string store, Stores().Canonical(request.parent()));
      Response response;
      response.set_purge_count(std::ssize(*names));
      for (const std::string& node : *names) {
        if (request.force()) {
          RETURN_IF_ERROR(RemoveAs(caller, transaction, node));
        } else if (response.purge_sample_size() < kPurgeSample) {
          response.add_purge_sample(node);
        }
      }
      Metadata metadata;
      *metadata.mutable_generic_metadata() = operations::MetadataNow();
      return operations::RecordDone(transaction, store, metadata, response);
    });
  });
}

}  // namespace

void AddNodeMethods(const Parts& parts, rpc::MethodTable& methods) {
  using namespace vertex;  // NOLINT(google-build-using-namespace): for a table of its messages.
  using rpc::Caller;
  store::Store* store = parts.store;

  methods.Bind(MethodName("CreateMetadataStore"), CreateStore, parts);
  methods.Bind(MethodName("DeleteMetadataStore"), DeleteStore, parts);
  Stores().AddGet<GetMetadataStoreRequest, MetadataStore>(MethodName("GetMetadataStore"), store,
                                                          methods);
  Stores().AddList<ListMetadataStoresRequest, ListMetadataStoresResponse>(
      MethodName("ListMetadataStores"), store, methods);

  AddSchemaMethods(parts, methods);

  methods.Add<CreateArtifactRequest>(MethodName("CreateArtifact"),
                                     [parts](const Caller&, const auto& request) {
                                       return CreateNode(parts, Artifacts(), request.parent(),
                                                         request.artifact_id(), request.artifact());
                                     });
  methods.Add<UpdateArtifactRequest>(
      MethodName("UpdateArtifact"), [parts](const Caller&, const auto& request) {
        return UpdateNode(parts, Artifacts(), request, request.artifact());
      });
  methods.Add<DeleteArtifactRequest>(
      MethodName("DeleteArtifact"), [parts](const Caller& caller, const auto& request) {
        return DeleteNode(parts, caller, Artifacts(), request.name(), request.etag());
      });
  Artifacts().AddGet<GetArtifactRequest, Artifact>(MethodName("GetArtifact"), store, methods);
  AddNodeList<ListArtifactsRequest, ListArtifactsResponse>(parts, "ListArtifacts", Artifacts(),
                                                           methods);
  AddPurge<PurgeArtifactsRequest, PurgeArtifactsResponse, PurgeArtifactsMetadata>(
      parts, "PurgeArtifacts", Artifacts(), methods);

  methods.Add<CreateExecutionRequest>(
      MethodName("CreateExecution"), [parts](const Caller&, const auto& request) {
        return CreateNode(parts, Executions(), request.parent(), request.execution_id(),
                          request.execution());
      });
  methods.Add<UpdateExecutionRequest>(
      MethodName("UpdateExecution"), [parts](const Caller&, const auto& request) {
        return UpdateNode(parts, Executions(), request, request.execution());
      });
  methods.Add<DeleteExecutionRequest>(
      MethodName("DeleteExecution"), [parts](const Caller& caller, const auto& request) {
        return DeleteNode(parts, caller, Executions(), request.name(), request.etag());
      });
  Executions().AddGet<GetExecutionRequest, Execution>(MethodName("GetExecution"), store, methods);
  AddNodeList<ListExecutionsRequest, ListExecutionsResponse>(parts, "ListExecutions", Executions(),
                                                             methods);
  AddPurge<PurgeExecutionsRequest, PurgeExecutionsResponse, PurgeExecutionsMetadata>(
      parts, "PurgeExecutions", Executions(), methods);

  methods.Add<CreateContextRequest>(MethodName("CreateContext"), [parts](const Caller&,
                                                                         const auto& request) {
    return CreateNode(parts, Contexts(), request.parent(), request.context_id(), request.context());
  });
  methods.Add<UpdateContextRequest>(
      MethodName("UpdateContext"), [parts](const Caller&, const auto& request) {
        return UpdateNode(parts, Contexts(), request, request.context());
      });
  methods.Add<DeleteContextRequest>(MethodName("DeleteContext"), [parts](const Caller& caller,
                                                                         const auto& request) {
    return DeleteNode(parts, caller, Contexts(), request.name(), request.etag(), request.force());
  });
  Contexts().AddGet<GetContextRequest, Context>(MethodName("GetContext"), store, methods);
  AddNodeList<ListContextsRequest, ListContextsResponse>(parts, "ListContexts", Contexts(),
                                                         methods);
  AddPurge<PurgeContextsRequest, PurgeContextsResponse, PurgeContextsMetadata>(
      parts, "PurgeContexts", Contexts(), methods);
}

}  // namespace shunter::metadata
