#include "services/pipelines/task_values.h"

#include <algorithm>

#include "api/pipeline/inputs.h"
#include "api/resource/fields.h"
#include "api/rpc/wire_forms.h"

namespace shunter::pipelines {
namespace {

using pipeline::Source;

// Null if there is none.
template <typename Map>
const Map::mapped_type* FindIn(const Map& map, const std::string& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

// Where a child of `parent` finds what `source` names, among the values that `part` picks.
template <typename Part>
auto Find(const Node& parent, const Source& source, const Part& part) {
  if (source.kind == Source::Kind::kTaskOutput)
    return FindIn(part(parent.by_key.at(source.task)->record.outputs()), source.name);
  const auto* own = FindIn(part(parent.record.inputs()), source.name);
  if (own != nullptr || !parent.IsIteration()) return own;
  return FindIn(part(parent.parent->record.inputs()), source.name);
}

const google::protobuf::Value* FindParameter(const Node& parent, const Source& source) {
  return Find(parent, source,
              [](const PipelineValues& values) -> const auto& { return values.parameters(); });
}

const PipelineValues::Artifacts* FindArtifacts(const Node& parent, const Source& source) {
  return Find(parent, source,
              [](const PipelineValues& values) -> const auto& { return values.artifacts(); });
}

Json FinalStatusOf(const PipelineTask& task, const pipeline::Facts& facts) {
  TaskState state = HasSucceeded(task.state()) ? TaskStates::SUCCEEDED : task.state();
  if (task.is_dropped()) state = TaskStates::CANCELLED;
  Json error = Json::object();
  if (task.has_error())
    error = {{"code", task.error().code()}, {"message", task.error().message()}};
  return {{"state", TaskStates::State_Name(state)},
          {"error", error},
          {"pipelineJobResourceName", facts.job_resource_name},
          {"pipelineTaskName", task.key()}};
}

Status ResolveArtifacts(const Node& node, PipelineValues& inputs) {
  for (const auto& [name, source] : node.task->artifacts) {
    if (const auto* found = FindArtifacts(*node.parent, source)) {
      (*inputs.mutable_artifacts())[name] = *found;
      continue;
    }
    // A group only passes it on, perhaps to a task that can do without.
    const auto* definition = FindIn(node.component->inputs.artifacts, name);
    if (!IsLeaf(node.record) || definition == nullptr || definition->optional) continue;
    return FailedPrecondition(
        "Its input {} has no artifact, since {} was not {}. Make the input optional, or see that "
        "it is always there.",
        Quoted(name), Quoted(source.name),
        source.task.empty() ? "given" : "made by " + Quoted(source.task));
  }
  return OkStatus();
}

// Clients cannot read a value that is nested too deeply, and nor can the store.
StatusOr<PipelineValues> Readable(PipelineValues values) {
  RETURN_IF_ERROR(rpc::AdmitRequest(values));
  return values;
}

// Parameters nest, one level for each loop. Artifacts make one flat list.
PipelineValues CollectIterations(const Node& loop) {
  PipelineValues outputs;
  for (const auto& [name, definition] : loop.component->outputs.parameters) {
    auto& list = *(*outputs.mutable_parameters())[name].mutable_list_value();
    for (const Node* iteration : loop.children) {
      if (const auto* value = FindIn(iteration->record.outputs().parameters(), name))
        *list.add_values() = *value;
    }
  }
  for (const auto& [name, definition] : loop.component->outputs.artifacts) {
    auto& list = (*outputs.mutable_artifacts())[name];
    for (const Node* iteration : loop.children) {
      if (const auto* made = FindIn(iteration->record.outputs().artifacts(), name))
        list.MergeFrom(*made);
    }
  }
  return outputs;
}

// The tasks that failed by themselves, and not because one inside them did.
void AddFailures(const Node& node, std::vector<const PipelineTask*>& failures) {
  for (const Node* child : node.children) {
    if (child->record.state() != TaskStates::FAILED) continue;
    const size_t before = failures.size();
    AddFailures(*child, failures);
    if (failures.size() == before) failures.push_back(&child->record);
  }
}

}  // namespace

pipeline::Facts FactsOf(const Node& node, pipeline::Facts facts) {
  facts.task_name = node.record.key();
  facts.task_uuid = std::to_string(node.record.id());
  return facts;
}

Json ParametersOf(const Node& node) {
  Json parameters = Json::object();
  for (const auto& [name, stored] : node.record.inputs().parameters()) {
    Json& value = parameters[name] = pipeline::ToJson(stored);
    // A record cannot tell 3.0 from 3.
    const auto* definition = FindIn(node.component->inputs.parameters, name);
    if (definition != nullptr && definition->type == pipeline::ValueType::kDouble)
      value = pipeline::Conformed(value, definition->type).value_or(value);
  }
  return parameters;
}

Json InputsAsJson(const Node& node) {
  Json artifacts = Json::object();
  for (const auto& [name, list] : node.record.inputs().artifacts()) {
    Json& items = artifacts[name]["artifacts"] = Json::array();
    for (const vertex::Artifact& artifact : list.artifacts()) {
      items.push_back({{"name", artifact.name()},
                       {"type", {{"schemaTitle", artifact.schema_title()}}},
                       {"uri", artifact.uri()},
                       {"metadata", pipeline::ToJson(artifact.metadata())}});
    }
  }
  return {{"parameterValues", ParametersOf(node)}, {"artifacts", std::move(artifacts)}};
}

StatusOr<PipelineValues> ResolveInputs(const Node& node, const pipeline::Facts& facts) {
  Json found = Json::object();
  for (const auto& [name, source] : node.task->parameters) {
    if (source.kind == Source::Kind::kConstant) continue;
    if (source.kind == Source::Kind::kFinalStatus) {
      found[name] = FinalStatusOf(node.parent->by_key.at(source.task)->record, facts);
    } else if (const auto* value = FindParameter(*node.parent, source)) {
      found[name] = pipeline::ToJson(*value);
    }
  }
  ASSIGN_OR_RETURN(const Json bound, pipeline::BindInputs(*node.task, *node.component,
                                                          std::move(found), FactsOf(node, facts)));
  PipelineValues inputs;
  for (const auto& one : bound.items())
    (*inputs.mutable_parameters())[one.key()] = pipeline::ToValue(one.value());
  RETURN_IF_ERROR(ResolveArtifacts(node, inputs));
  return Readable(std::move(inputs));
}

StatusOr<int64_t> LoadItems(Node& loop) {
  const std::optional<pipeline::Iterator>& iterator = loop.task->iterator;
  if (!iterator) return 0;
  if (iterator->over_artifacts) {
    const auto* items = FindIn(loop.record.inputs().artifacts(), iterator->input);
    return items == nullptr ? 0 : items->artifacts_size();
  }
  ASSIGN_OR_RETURN(loop.items, pipeline::LoopItems(*iterator, ParametersOf(loop)));
  // They may have been given as text.
  PipelineValues items;
  (*items.mutable_parameters())[iterator->item_input] = pipeline::ToValue(loop.items);
  RETURN_IF_ERROR(Readable(std::move(items)).status());
  return static_cast<int64_t>(loop.items.size());
}

PipelineValues InputsOfIteration(const Node& loop, int index) {
  const std::optional<pipeline::Iterator>& iterator = loop.task->iterator;
  if (!iterator) return {};
  // A group looks up the rest in its loop, so that the list is not stored once for each item.
  PipelineValues inputs =
      loop.component->AsDag() != nullptr ? PipelineValues() : loop.record.inputs();
  if (iterator->over_artifacts) {
    auto& item = (*inputs.mutable_artifacts())[iterator->item_input];
    item.clear_artifacts();
    *item.add_artifacts() = loop.record.inputs().artifacts().at(iterator->input).artifacts(index);
  } else {
    (*inputs.mutable_parameters())[iterator->item_input] = pipeline::ToValue(loop.items[index]);
  }
  return inputs;
}

StatusOr<PipelineValues> CollectOutputs(const Node& node) {
  if (node.record.kind() == PipelineTask::LOOP) return Readable(CollectIterations(node));
  PipelineValues outputs;
  const pipeline::Dag& dag = *node.component->AsDag();
  for (const auto& [name, sources] : dag.output_parameters) {
    for (const Source& source : sources) {
      const auto* value = FindParameter(node, source);
      if (value != nullptr && !outputs.mutable_parameters()->insert({name, *value}).second) {
        return FailedPrecondition(
            "Its output {} is to come from one of its tasks, but several have made it. Give them "
            "conditions that exclude one another.",
            Quoted(name));
      }
    }
  }
  for (const auto& [name, sources] : dag.output_artifacts) {
    for (const Source& source : sources) {
      if (const auto* made = FindArtifacts(node, source))
        (*outputs.mutable_artifacts())[name].MergeFrom(*made);
    }
  }
  return outputs;
}

Status FailureIn(const Node& node) {
  constexpr size_t kMaxNames = 10;
  std::vector<const PipelineTask*> failures;
  AddFailures(node, failures);
  if (failures.empty()) return OkStatus();
  std::ranges::stable_sort(failures, {}, [](const PipelineTask* task) {
    return resource::FromTimestamp(task->end_time());
  });
  Strings names;
  for (const PipelineTask* task : failures) {
    if (names.size() < kMaxNames && std::ranges::count(names, task->task_name()) == 0)
      names.push_back(task->task_name());
  }
  // It begins in Vertex's words, which some programs match.
  return FailedPrecondition(
      "The DAG failed because some tasks failed. The failed tasks are: [{}]. {}{}: {}",
      Join(names, ", "),
      failures.size() == 1 ? "" : Format("The first of {} was ", failures.size()),
      failures.front()->unique_name(), failures.front()->error().message());
}

}  // namespace shunter::pipelines
