#include "services/tracking/metadata/graph.h"

#include <google/protobuf/empty.pb.h>

#include <array>
#include <set>

#include "api/resource/names.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/metadata_schema.pb.h"
#include "google/cloud/aiplatform/v1/metadata_store.pb.h"

namespace shunter::metadata {
namespace {

using operations::Kind;
using store::Transaction;

constexpr int kMaxParents = 10;
constexpr auto kRelations =
    std::to_array<std::string_view>({"members", "containers", "children", "parents", "events"});

std::string StoreOf(const std::string& node) { return resource::ParentNameOf(node); }

std::string EdgesOf(const std::string& node, Relation relation) {
  return Format("{}/{}", node, kRelations.at(static_cast<size_t>(relation)));
}

std::string LinkName(const std::string& from, Relation relation, const std::string& to,
                     std::string_view mark = "") {
  return Format("{}/{}~{}{}", EdgesOf(from, relation), BaseName(ParentOf(to)), BaseName(to), mark);
}

// `relation` is what `other` is to `one`, and `inverse` the other way round.
Status AddEdge(Transaction& transaction, const std::string& one, Relation relation,
               const std::string& other, Relation inverse, const vertex::Event* event = nullptr) {
  if (StoreOf(one) != StoreOf(other))
    return InvalidArgument("{} is not in the same metadata store as {}.", other, one);
  for (const std::string& node : {one, other}) {
    const Status found = transaction.Get<google::protobuf::Empty>(node).status();
    RETURN_IF_ERROR(absl::IsNotFound(found) ? NotFound("{} does not exist.", node) : found);
  }
  // An artifact can be both an input and an output of one execution.
  const std::string mark = event == nullptr ? "" : "~" + vertex::Event::Type_Name(event->type());
  MetadataLink link;
  if (event != nullptr) *link.mutable_event() = *event;
  link.set_name(LinkName(one, relation, other, mark));
  link.set_mirror(LinkName(other, inverse, one, mark));
  link.set_target(other);
  RETURN_IF_ERROR(transaction.Put(link));
  link.mutable_name()->swap(*link.mutable_mirror());
  link.set_target(one);
  return transaction.Put(link);
}

StatusOr<bool> IsAtOrAbove(const store::Snapshot& snapshot, const std::string& ancestor,
                           const std::string& context) {
  std::set<std::string> seen = {context};
  for (Strings pending = {context}; !pending.empty();) {
    ASSIGN_OR_RETURN(const auto next, snapshot.Get<vertex::Context>(pending.back()));
    pending.pop_back();
    for (const std::string& parent : next.parent_contexts()) {
      if (seen.insert(parent).second) pending.push_back(parent);
    }
  }
  return seen.contains(ancestor);
}

}  // namespace

const Kind& Stores() {
  static const Kind kKind(vertex::MetadataStore::default_instance(), {"metadataStores"});
  return kKind;
}

const Kind& Artifacts() {
  static const Kind kKind(vertex::Artifact::default_instance(), {"metadataStores", "artifacts"});
  return kKind;
}

const Kind& Executions() {
  static const Kind kKind(vertex::Execution::default_instance(), {"metadataStores", "executions"});
  return kKind;
}

const Kind& Contexts() {
  static const Kind kKind(vertex::Context::default_instance(), {"metadataStores", "contexts"},
                          {.fixed = {"parent_contexts"}});
  return kKind;
}

const Kind& Schemas() {
  static const Kind kKind(vertex::MetadataSchema::default_instance(),
                          {"metadataStores", "metadataSchemas"});
  return kKind;
}

StatusOr<std::vector<MetadataLink>> LinksOf(const store::Snapshot& snapshot,
                                            const std::string& node, Relation relation) {
  return snapshot.All<MetadataLink>(EdgesOf(node, relation));
}

Status EnsureDefaultStore(Transaction& transaction, const std::string& node) {
  if (BaseName(StoreOf(node)) != "default") return OkStatus();
  return Stores().Ensure(transaction, StoreOf(node), vertex::MetadataStore()).status();
}

Status AddMember(Transaction& transaction, const std::string& context, const std::string& member) {
  return AddEdge(transaction, context, Relation::kMember, member, Relation::kContainer);
}

// The child's etag stays, since the SDK goes on to update it from the copy that it had before.
Status AddChild(Transaction& transaction, const std::string& parent, const std::string& child) {
  ASSIGN_OR_RETURN(auto context, transaction.Get<vertex::Context>(child));
  if (std::ranges::count(context.parent_contexts(), parent) > 0) return OkStatus();
  ASSIGN_OR_RETURN(const bool circular, IsAtOrAbove(transaction, child, parent));
  if (circular) return InvalidArgument("{} would become its own ancestor.", child);
  if (context.parent_contexts_size() >= kMaxParents)
    return InvalidArgument("{} has {} parents, which is the limit.", child, kMaxParents);
  context.add_parent_contexts(parent);
  RETURN_IF_ERROR(transaction.Put(context));
  return AddEdge(transaction, parent, Relation::kChild, child, Relation::kParent);
}

Status RemoveChild(Transaction& transaction, const std::string& parent, const std::string& child) {
  ASSIGN_OR_RETURN(auto context, transaction.Get<vertex::Context>(child));
  auto& parents = *context.mutable_parent_contexts();
  parents.erase(std::ranges::remove(parents, parent).begin(), parents.end());
  RETURN_IF_ERROR(transaction.Put(context));
  RETURN_IF_ERROR(transaction.Delete(LinkName(parent, Relation::kChild, child)));
  return transaction.Delete(LinkName(child, Relation::kParent, parent));
}

Status AddEvent(Transaction& transaction, const vertex::Event& event) {
  return AddEdge(transaction, event.execution(), Relation::kEvent, event.artifact(),
                 Relation::kEvent, &event);
}

Status RemoveNode(Transaction& transaction, const std::string& node) {
  ASSIGN_OR_RETURN(const auto children, LinksOf(transaction, node, Relation::kChild));
  for (const MetadataLink& child : children)
    RETURN_IF_ERROR(RemoveChild(transaction, node, child.target()));
  for (const Relation relation :
       {Relation::kMember, Relation::kContainer, Relation::kParent, Relation::kEvent}) {
    ASSIGN_OR_RETURN(const auto links, LinksOf(transaction, node, relation));
    for (const MetadataLink& link : links) RETURN_IF_ERROR(transaction.Delete(link.mirror()));
  }
  RETURN_IF_ERROR(transaction.Delete(node));
  return transaction.DeleteBelow(node);
}

}  // namespace shunter::metadata
