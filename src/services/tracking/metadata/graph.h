#pragma once

#include <string>
#include <vector>

#include "api/operations/kind.h"
#include "google/cloud/aiplatform/v1/artifact.pb.h"
#include "google/cloud/aiplatform/v1/context.pb.h"
#include "google/cloud/aiplatform/v1/execution.pb.h"
#include "proto/tracking.pb.h"

// Artifacts, executions and contexts, and the edges between them. All names here are stored ones.
namespace shunter::metadata {

const operations::Kind& Stores();
const operations::Kind& Artifacts();
const operations::Kind& Executions();
const operations::Kind& Contexts();
const operations::Kind& Schemas();

// What the other end of an edge is to this one.
enum class Relation : uint8_t { kMember, kContainer, kChild, kParent, kEvent };

StatusOr<std::vector<MetadataLink>> LinksOf(const store::Snapshot& snapshot,
                                            const std::string& node, Relation relation);

// The store that `node` belongs in, if it is the default one, which is always there on Vertex.
Status EnsureDefaultStore(store::Transaction& transaction, const std::string& node);

// Each needs both ends to exist, in one store, and may be repeated.
Status AddMember(store::Transaction& transaction, const std::string& context,
                 const std::string& member);
Status AddChild(store::Transaction& transaction, const std::string& parent,
                const std::string& child);
Status RemoveChild(store::Transaction& transaction, const std::string& parent,
                   const std::string& child);
Status AddEvent(store::Transaction& transaction, const vertex::Event& event);

// With its edges.
Status RemoveNode(store::Transaction& transaction, const std::string& node);

}  // namespace shunter::metadata
