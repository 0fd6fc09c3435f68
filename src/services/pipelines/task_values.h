#pragma once

#include "api/pipeline/placeholders.h"
#include "services/pipelines/node.h"

// How parameters and artifacts pass through a run's tree. Nothing here does any I/O.
namespace shunter::pipelines {

// `facts` with those of the task.
pipeline::Facts FactsOf(const Node& node, pipeline::Facts facts);

// Its input parameters, of the types that its component declares.
Json ParametersOf(const Node& node);
// Its inputs as an executor input has them, for conditions and placeholders.
Json InputsAsJson(const Node& node);

// For a task whose upstream tasks have ended.
StatusOr<PipelineValues> ResolveInputs(const Node& node, const pipeline::Facts& facts);

// For a loop that has its inputs. It keeps the items in the node, and says how many there are.
StatusOr<int64_t> LoadItems(Node& loop);
PipelineValues InputsOfIteration(const Node& loop, int index);

// For a group, an iteration or a loop in which nothing has failed.
StatusOr<PipelineValues> CollectOutputs(const Node& node);
// For one in which something has: names those tasks, and gives the error of the first.
Status FailureIn(const Node& node);

}  // namespace shunter::pipelines
