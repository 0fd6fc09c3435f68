#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "api/pipeline/expression.h"
#include "api/pipeline/values.h"

// A compiled Kubeflow pipeline. In one that has passed the check, every name refers to something,
// no DAG has a cycle, and nothing that the root runs contains itself.
namespace shunter::pipeline {

// Vertex's limits.
inline constexpr int64_t kMaxTasks = 10'000;
inline constexpr int64_t kMaxArtifacts = 10'000;
inline constexpr int64_t kMaxArtifactsOfTask = 100;
inline constexpr int64_t kMaxOutputBytes = 131'072;
inline constexpr int64_t kMaxParallelTasks = 600;
// How deep DAGs may lie in one another, so that code may recurse over them.
inline constexpr int kMaxNesting = 64;

// The type that suits every artifact.
inline constexpr std::string_view kAnyArtifact = "system.Artifact";

struct ParameterDefinition {
  ValueType type = ValueType::kAny;
  // Null if there is none.
  Json default_value;
  bool optional = false;
  // If there are any, the value must be one of them.
  std::vector<Json> literals;
};

struct ArtifactType {
  // Such as "system.Model". Taken from the title of `instance_schema` if only that is given.
  std::string schema_title;
  std::string schema_version;
  std::string instance_schema;
};

struct ArtifactDefinition {
  ArtifactType type;
  bool is_list = false;
  bool optional = false;
  // What an output's metadata starts as.
  Json metadata = Json::object();
};

struct Definitions {
  ByName<ParameterDefinition> parameters;
  ByName<ArtifactDefinition> artifacts;
};

// Where a task's input, or a DAG's output, comes from.
struct Source {
  enum class Kind : uint8_t { kConstant, kParentInput, kTaskOutput, kFinalStatus };

  Kind kind = Kind::kConstant;
  Json constant;
  // The producer, for kTaskOutput and kFinalStatus.
  std::string task;
  // The name of the parent's input or of the producer's output.
  std::string name;
  // BindInputs() applies it.
  std::optional<Expression> selector;
};

// Runs a task's component once for each item.
struct Iterator {
  bool over_artifacts = false;
  // The input of the task that holds the items. If it is empty, they are `items`.
  std::string input;
  Json items = Json::array();
  // The component's input that gets each item.
  std::string item_input;
  // 0 is no limit.
  int64_t parallelism = 0;
};

struct RetryPolicy {
  int64_t max_retries = 0;
  double backoff_seconds = 0;
  double backoff_factor = 2;
  double max_backoff_seconds = 3600;
};

struct Task {
  // Its key in the DAG, if the spec gives no other.
  std::string display_name;
  std::string component;
  // The compiler adds inputs that the component does not declare, for conditions and constants.
  ByName<Source> parameters;
  ByName<Source> artifacts;
  // Its dependentTasks and the producers of its inputs, sorted, each once.
  Strings upstream;
  std::optional<Expression> condition;
  // ALL_UPSTREAM_TASKS_COMPLETED: it runs even if an upstream task failed.
  bool runs_after_failure = false;
  std::optional<Iterator> iterator;
  RetryPolicy retry;
  bool cache = false;
  std::string cache_key;
};

struct Dag {
  ByName<Task> tasks;
  // The tasks' names, each after all of its upstream tasks.
  Strings order;
  // Each source is a kTaskOutput. Several mean "one of": that of the branch that ran.
  ByName<std::vector<Source>> output_parameters;
  ByName<std::vector<Source>> output_artifacts;
};

// As written, since each may be a placeholder; empty if not given. The older numeric fields are
// turned into these. See resources.h.
struct Resources {
  std::string cpu_limit;
  std::string memory_limit;
  std::string cpu_request;
  std::string memory_request;
  std::string accelerator_type;
  std::string accelerator_count;
};

struct Container {
  struct Variable {
    std::string name;
    std::string value;
  };

  // The image, too, may be a placeholder.
  std::string image;
  Strings command;
  Strings args;
  std::vector<Variable> env;
  Resources resources;
};

struct Importer {
  // A constant, which may hold placeholders, or kParentInput: an input of the importer's own task.
  Source uri;
  ArtifactType type;
  bool reimport = false;
  // Its keys and strings may hold placeholders.
  Json metadata = Json::object();
};

struct Component {
  Definitions inputs;
  // In a loop's component, these are the lists that the iterations' outputs are collected into.
  Definitions outputs;
  std::variant<Dag, Container, Importer> body;
  // Empty for a DAG.
  std::string executor_label;

  // Each is null if the component is of another kind.
  const Dag* AsDag() const { return std::get_if<Dag>(&body); }
  const Container* AsContainer() const { return std::get_if<Container>(&body); }
  const Importer* AsImporter() const { return std::get_if<Importer>(&body); }
};

struct Pipeline {
  std::string name;
  std::string display_name;
  std::string sdk_version;
  // Schema 2.0.0, whose programs read `parameters` in the executor input, and not
  // `parameterValues`. See TypedValue().
  bool typed_parameters = false;
  std::string default_root;
  // Always a DAG.
  Component root;
  ByName<Component> components;

  const Component& ComponentOf(const Task& task) const { return components.at(task.component); }
};

}  // namespace shunter::pipeline
