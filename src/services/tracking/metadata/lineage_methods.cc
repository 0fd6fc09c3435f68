#include <set>

#include "api/resource/fields.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/metadata_service.pb.h"
#include "services/tracking/metadata/filter_terms.h"
#include "services/tracking/metadata/graph.h"
#include "services/tracking/metadata/service.h"

namespace shunter::metadata {
namespace {

using store::Snapshot;
using store::Transaction;
using vertex::LineageSubgraph;

constexpr int kLargestSubgraph = 1000;

StatusOr<vertex::AddContextArtifactsAndExecutionsResponse> AddMembers(
    const Parts& parts, const vertex::AddContextArtifactsAndExecutionsRequest& request) {
  ASSIGN_OR_RETURN(const std::string context, Contexts().Canonical(request.context()));
  Strings members;
  for (const std::string& name : request.artifacts()) {
    ASSIGN_OR_RETURN(members.emplace_back(), Artifacts().Canonical(name));
  }
  for (const std::string& name : request.executions()) {
    ASSIGN_OR_RETURN(members.emplace_back(), Executions().Canonical(name));
  }
  RETURN_IF_ERROR(parts.store->Write([&](Transaction& transaction) {
    for (const std::string& member : members)
      RETURN_IF_ERROR(AddMember(transaction, context, member));
    return OkStatus();
  }));
  return vertex::AddContextArtifactsAndExecutionsResponse();
}

template <typename Request, typename Response, auto kChange>
StatusOr<Response> ChangeChildren(const Parts& parts, const Request& request) {
  ASSIGN_OR_RETURN(const std::string parent, Contexts().Canonical(request.context()));
  RETURN_IF_ERROR(parts.store->Write([&](Transaction& transaction) {
    for (const std::string& name : request.child_contexts()) {
      ASSIGN_OR_RETURN(const std::string child, Contexts().Canonical(name));
      RETURN_IF_ERROR(kChange(transaction, parent, child));
    }
    return OkStatus();
  }));
  return Response();
}

StatusOr<vertex::AddExecutionEventsResponse> AddEvents(
    const Parts& parts, const vertex::AddExecutionEventsRequest& request) {
  ASSIGN_OR_RETURN(const std::string execution, Executions().Canonical(request.execution()));
  RETURN_IF_ERROR(parts.store->Write([&](Transaction& transaction) {
    for (vertex::Event event : request.events()) {
      if (event.type() == vertex::Event::TYPE_UNSPECIFIED)
        return InvalidArgument("An event needs a type: INPUT or OUTPUT.");
      ASSIGN_OR_RETURN(*event.mutable_artifact(), Artifacts().Canonical(event.artifact()));
      event.set_execution(execution);
      *event.mutable_event_time() = resource::ToTimestamp(NowNanos());
      RETURN_IF_ERROR(AddEvent(transaction, event));
    }
    return OkStatus();
  }));
  return vertex::AddExecutionEventsResponse();
}

bool IsArtifact(const std::string& node) { return BaseName(ParentOf(node)) == "artifacts"; }

Status CheckSize(size_t count) {
  if (count <= kLargestSubgraph) return OkStatus();
  return FailedPrecondition("The lineage has over {} artifacts, executions or events.",
                            kLargestSubgraph);
}

// The nodes, and the events between them.
StatusOr<LineageSubgraph> SubgraphOf(const Snapshot& snapshot, const Strings& nodes) {
  const std::set<std::string> inside(nodes.begin(), nodes.end());
  LineageSubgraph graph;
  for (const std::string& node : nodes) {
    if (IsArtifact(node)) {
      RETURN_IF_ERROR(snapshot.Load(node, *graph.add_artifacts()));
    } else {
      RETURN_IF_ERROR(snapshot.Load(node, *graph.add_executions()));
      ASSIGN_OR_RETURN(const auto links, LinksOf(snapshot, node, Relation::kEvent));
      for (const MetadataLink& link : links) {
        if (inside.contains(link.target())) *graph.add_events() = link.event();
      }
    }
    RETURN_IF_ERROR(CheckSize(
        std::max({graph.artifacts_size(), graph.executions_size(), graph.events_size()})));
  }
  return graph;
}

// `start` and all within so many events of it, less the artifacts that `wanted` refuses.
StatusOr<Strings> Reach(const Snapshot& snapshot, const std::string& start, int most_hops,
                        const resource::Predicate& wanted) {
  Strings nodes = {start};
  std::map<std::string, int> hops = {{start, 0}};
  for (size_t i = 0; i < nodes.size() && hops[nodes[i]] < most_hops; ++i) {
    ASSIGN_OR_RETURN(const auto links, LinksOf(snapshot, nodes[i], Relation::kEvent));
    for (const MetadataLink& link : links) {
      if (!hops.emplace(link.target(), hops[nodes[i]] + 1).second) continue;
      if (wanted && IsArtifact(link.target())) {
        ASSIGN_OR_RETURN(const auto artifact, snapshot.Get<vertex::Artifact>(link.target()));
        if (!wanted(artifact)) continue;
      }
      nodes.push_back(link.target());
    }
    RETURN_IF_ERROR(CheckSize(nodes.size() / 2));
  }
  return nodes;
}

StatusOr<LineageSubgraph> Query(const Parts& parts,
                                const std::function<StatusOr<Strings>(const Snapshot&)>& find) {
  LineageSubgraph graph;
  RETURN_IF_ERROR(parts.store->Read([&](const Snapshot& snapshot) {
    ASSIGN_OR_RETURN(const Strings nodes, find(snapshot));
    ASSIGN_OR_RETURN(graph, SubgraphOf(snapshot, nodes));
    return OkStatus();
  }));
  return graph;
}

StatusOr<Strings> TargetsOf(const Snapshot& snapshot, const std::string& node, Relation relation) {
  ASSIGN_OR_RETURN(const auto links, LinksOf(snapshot, node, relation));
  Strings targets;
  for (const MetadataLink& link : links) targets.push_back(link.target());
  return targets;
}

StatusOr<LineageSubgraph> OfContext(const Parts& parts,
                                    const vertex::QueryContextLineageSubgraphRequest& request) {
  return Query(parts, [&](const Snapshot& snapshot) -> StatusOr<Strings> {
    ASSIGN_OR_RETURN(const auto context,
                     Contexts().Get<vertex::Context>(snapshot, request.context()));
    return TargetsOf(snapshot, context.name(), Relation::kMember);
  });
}

StatusOr<LineageSubgraph> OfExecution(
    const Parts& parts, const vertex::QueryExecutionInputsAndOutputsRequest& request) {
  ASSIGN_OR_RETURN(const std::string execution, Executions().Canonical(request.execution()));
  return Query(parts,
               [&](const Snapshot& snapshot) { return Reach(snapshot, execution, 1, nullptr); });
}

StatusOr<LineageSubgraph> OfArtifact(const Parts& parts,
                                     const vertex::QueryArtifactLineageSubgraphRequest& request) {
  ASSIGN_OR_RETURN(const std::string artifact, Artifacts().Canonical(request.artifact()));
  if (request.max_hops() < 0) return InvalidArgument("maxHops is negative.");
  ASSIGN_OR_RETURN(const resource::FilterNode filter, resource::ParseFilter(request.filter()));
  const google::protobuf::Descriptor* type = vertex::Artifact::descriptor();
  ASSIGN_OR_RETURN(const auto wanted,
                   resource::CompileFilter(filter, type, FilterTerms(parts.store, type).test));
  // The message cannot tell 0 from no value.
  const int hops = request.max_hops() == 0 ? INT32_MAX : request.max_hops();
  return Query(parts,
               [&](const Snapshot& snapshot) { return Reach(snapshot, artifact, hops, wanted); });
}

}  // namespace

void AddLineageMethods(const Parts& parts, rpc::MethodTable& methods) {
  methods.Bind(MethodName("AddContextArtifactsAndExecutions"), AddMembers, parts);
  methods.Bind(MethodName("AddContextChildren"),
               ChangeChildren<vertex::AddContextChildrenRequest, vertex::AddContextChildrenResponse,
                              AddChild>,
               parts);
  methods.Bind(MethodName("RemoveContextChildren"),
               ChangeChildren<vertex::RemoveContextChildrenRequest,
                              vertex::RemoveContextChildrenResponse, RemoveChild>,
               parts);
  methods.Bind(MethodName("AddExecutionEvents"), AddEvents, parts);
  methods.Bind(MethodName("QueryContextLineageSubgraph"), OfContext, parts);
  methods.Bind(MethodName("QueryExecutionInputsAndOutputs"), OfExecution, parts);
  methods.Bind(MethodName("QueryArtifactLineageSubgraph"), OfArtifact, parts);
}

}  // namespace shunter::metadata
