#include "api/pipeline/checks.h"
#include "api/pipeline/inputs.h"
#include "api/pipeline/term.h"

namespace shunter::pipeline {
namespace {

// A task that lacks more inputs than this is meant for another component.
constexpr int kMaxMissingInputs = 10;

// The compiler calls a loop's item a string when it cannot know better, and early versions give
// what a loop collects the type of one item.
bool HasGuessedType(const Source& source) {
  return IsPassedOn(source.name) &&
         (source.kind == Source::Kind::kTaskOutput || Contains(source.name, "loop-"));
}

bool Fits(ValueType from, ValueType to) {
  using enum ValueType;
  return from == to || from == kAny || to == kAny || (from == kInteger && to == kDouble) ||
         (from == kFinalStatus && (to == kStruct || to == kString)) ||
         (from == kStruct && to == kFinalStatus);
}

// The inputs that each task of a component must pass.
struct Needs {
  std::set<std::string> parameters;
  std::set<std::string> artifacts;
};

Needs NeedsOf(const Component& component, const spec::Site& top) {
  Needs needs{.parameters = CheckExecutor(component, top)};
  for (const auto& [name, definition] : component.inputs.parameters) {
    if (!definition.optional && definition.default_value.is_null()) needs.parameters.insert(name);
  }
  for (const auto& [name, definition] : component.inputs.artifacts) {
    if (!definition.optional) needs.artifacts.insert(name);
  }
  return needs;
}

class WiringCheck {
 public:
  WiringCheck(const Pipeline& pipeline, const spec::Site& top) : pipeline_(pipeline) {
    for (const auto& [name, component] : pipeline.components)
      needs_[name] = NeedsOf(component, top);
  }

  void CheckDag(const Component& parent, const spec::Site& site) {
    parent_ = &parent;
    dag_ = parent.AsDag();
    if (dag_ == nullptr) return;
    for (const auto& [name, task] : dag_->tasks)
      CheckTask(task, site.Field("dag.tasks").Field(name));
    CheckOutputs(dag_->output_parameters, &Definitions::parameters, "parameters", site);
    CheckOutputs(dag_->output_artifacts, &Definitions::artifacts, "artifacts", site);
  }

 private:
  // The entry that `site` names. If there is none, null and an error. An empty name has had one.
  template <typename T>
  const T* Find(const ByName<T>& map, const std::string& name, const spec::Site& site,
                std::string_view what) {
    if (const auto found = map.find(name); found != map.end()) return &found->second;
    if (!name.empty())
      site.Error("names {}, which is not {}. {}", Quoted(name), what, suggester_.For(name, map));
    return nullptr;
  }

  // The definition of the input or output that `source` names, or null.
  template <typename T>
  const T* Follow(const Source& source, ByName<T> Definitions::* group, const spec::Site& site) {
    const std::string_view noun = std::is_same_v<T, ParameterDefinition> ? "parameter" : "artifact";
    if (source.kind == Source::Kind::kParentInput) {
      return Find(parent_->inputs.*group, source.name, site,
                  Format("an input {} of this DAG", noun));
    }
    const Task* producer = Find(dag_->tasks, source.task, site, "a task of this DAG");
    if (producer == nullptr || source.kind != Source::Kind::kTaskOutput ||
        !pipeline_.components.contains(producer->component)) {
      return nullptr;
    }
    return Find(pipeline_.ComponentOf(*producer).outputs.*group, source.name, site,
                Format("an output {} of {}", noun, source.task));
  }

  template <typename T>
  void CheckOutputs(const ByName<std::vector<Source>>& outputs, ByName<T> Definitions::* group,
                    std::string_view field, const spec::Site& site) {
    for (const auto& [name, sources] : outputs) {
      for (const Source& source : sources)
        Follow(source, group, site.Field("dag.outputs").Field(field).Field(name));
    }
    // A DAG with no tasks has had its error.
    if (dag_->tasks.empty()) return;
    for (const auto& [name, definition] : parent_->outputs.*group) {
      if (outputs.contains(name)) continue;
      site.Field("outputDefinitions")
          .Field(field)
          .Field(name)
          .Error("comes from no task. Give its source in dag.outputs.{}.", field);
    }
  }

  void CheckTask(const Task& task, const spec::Site& site) {
    CheckDependencies(task, site);
    const Component* component =
        Find(pipeline_.components, task.component, site.Field("componentRef"), "a component");
    if (component == nullptr) return;
    const spec::Site parameters = site.Field("inputs.parameters");
    const spec::Site artifacts = site.Field("inputs.artifacts");
    for (const auto& [name, source] : task.parameters)
      CheckParameter(task, name, source, parameters.Field(name));
    for (const auto& [name, source] : task.artifacts)
      CheckArtifact(task, name, source, artifacts.Field(name));
    const Needs& needs = needs_.at(task.component);
    CheckPassed(task, needs.parameters, task.parameters, parameters);
    CheckPassed(task, needs.artifacts, task.artifacts, artifacts);
    if (task.condition)
      CheckCondition(task, task.condition->Root(), site.Field("triggerPolicy.condition"));
    if (task.iterator) CheckIterator(task, *task.iterator, site);
  }

  // A producer that does not exist is reported with the input that names it.
  void CheckDependencies(const Task& task, const spec::Site& site) {
    std::set<std::string_view> producers;
    for (const auto* sources : {&task.parameters, &task.artifacts}) {
      for (const auto& [name, source] : *sources) producers.insert(source.task);
    }
    for (const std::string& name : task.upstream) {
      if (name.empty()) site.Field("dependentTasks").Error("has an empty name. Remove it.");
      if (!producers.contains(name))
        Find(dag_->tasks, name, site.Field("dependentTasks"), "a task of this DAG");
    }
  }

  static void CheckPassed(const Task& task, const std::set<std::string>& needed,
                          const ByName<Source>& passed, const spec::Site& site) {
    int missing = 0;
    for (const std::string& name : needed) {
      if (passed.contains(name) || (task.iterator && task.iterator->item_input == name)) continue;
      site.Error("lacks {}, which {} needs. Pass it, or make it optional.", Quoted(name),
                 task.component);
      if (++missing == kMaxMissingInputs) return;
    }
  }

  void CheckParameter(const Task& task, const std::string& name, const Source& source,
                      const spec::Site& site) {
    const Component& component = pipeline_.ComponentOf(task);
    // For an f-string of an inner loop's item, kfp also passes the item in from outside the loop,
    // where there is none. Nothing reads that input.
    if (source.kind == Source::Kind::kParentInput && component.AsDag() != nullptr &&
        IsPassedOn(name) && name.ends_with("-loop-item") && !IsPassedOn(source.name)) {
      return;
    }
    ValueType type = ValueType::kAny;
    if (source.kind == Source::Kind::kConstant) {
      CheckConstant(source.constant, task, component, site);
    } else if (const auto* origin = Follow(source, &Definitions::parameters, site)) {
      if (!HasGuessedType(source)) type = origin->type;
    }
    if (source.kind == Source::Kind::kFinalStatus) type = ValueType::kFinalStatus;

    const auto wanted = component.inputs.parameters.find(name);
    if (wanted == component.inputs.parameters.end()) return CheckUndeclared(task, name, site);
    if (source.selector || IsPassedOn(name)) return;
    if (!Fits(type, wanted->second.type)) {
      site.Error("must be {}, but gets {}. Change the type on one side.",
                 Describe(wanted->second.type), Describe(type));
    }
    if (source.constant.is_null() || HoldsPlaceholder(source.constant)) return;
    const StatusOr<Json> value = Accepted(source.constant, wanted->second);
    if (!value.ok() && !pipeline_.typed_parameters) site.Error("{}", MessageOf(value.status()));
  }

  // The compiler passes inputs of its own for images and resources. Any other is a mistake.
  void CheckUndeclared(const Task& task, const std::string& name, const spec::Site& site) {
    const bool own = name == "base_image" || name.starts_with("accelerator_") ||
                     name.ends_with("_limit") || name.ends_with("_request");
    if (own || IsPassedOn(name) || task.condition || task.iterator) return;
    site.Error("is not a parameter of {}. {}", task.component,
               suggester_.For(name, pipeline_.ComponentOf(task).inputs.parameters));
  }

  void CheckArtifact(const Task& task, const std::string& name, const Source& source,
                     const spec::Site& site) {
    const ArtifactDefinition* origin = Follow(source, &Definitions::artifacts, site);
    const ByName<ArtifactDefinition>& declared = pipeline_.ComponentOf(task).inputs.artifacts;
    if (IsPassedOn(name) || task.iterator) return;
    const auto wanted = declared.find(name);
    if (wanted == declared.end() && !task.condition) {
      site.Error("is not an input artifact of {}. {}", task.component,
                 suggester_.For(name, declared));
    }
    if (origin == nullptr || wanted == declared.end()) return;
    const std::string& from = origin->type.schema_title;
    const std::string& to = wanted->second.type.schema_title;
    if (from != to && from != kAnyArtifact && to != kAnyArtifact) {
      site.Error("must be a {}, but gets a {}. Change the type on one side.", Quoted(to),
                 Quoted(from));
    }
    if (origin->is_list && !wanted->second.is_list && !HasGuessedType(source))
      site.Error("takes one artifact, but gets a list. Declare it as a list.");
  }

  void CheckCondition(const Task& task, const Term& condition, const spec::Site& site) {
    VisitTerms(condition, [&](const Term& term) {
      if (term.kind == Term::Kind::kParameter &&
          !pipeline_.ComponentOf(task).inputs.parameters.contains(term.name)) {
        Find(task.parameters, term.name, site, "an input parameter of its task");
      }
      if (term.kind == Term::Kind::kArtifact)
        Find(task.artifacts, term.name, site, "an input artifact of its task");
    });
    if (condition.kind == Term::Kind::kList ||
        (condition.kind == Term::Kind::kLiteral && !condition.value.is_boolean())) {
      site.Error("is neither true nor false. Write a comparison.");
    }
  }

  void CheckIterator(const Task& task, const Iterator& iterator, const spec::Site& task_site) {
    const spec::Site site =
        task_site.Field(iterator.over_artifacts ? "artifactIterator" : "parameterIterator");
    const Definitions& inputs = pipeline_.ComponentOf(task).inputs;
    const std::string what = Format("an input of {}", task.component);
    Find(iterator.over_artifacts ? task.artifacts : task.parameters, iterator.input,
         site.Field("items"), "an input of its task");
    if (iterator.over_artifacts) {
      Find(inputs.artifacts, iterator.item_input, site.Field("itemInput"), what);
    } else {
      Find(inputs.parameters, iterator.item_input, site.Field("itemInput"), what);
    }
  }

  const Pipeline& pipeline_;
  ByName<Needs> needs_;
  Suggester suggester_;
  // The component that is being checked, and its DAG.
  const Component* parent_ = nullptr;
  const Dag* dag_ = nullptr;
};

}  // namespace

void CheckWiring(const Pipeline& pipeline, const spec::Site& top) {
  WiringCheck check(pipeline, top);
  check.CheckDag(pipeline.root, ComponentSite(top, ""));
  for (const auto& [name, component] : pipeline.components)
    check.CheckDag(component, ComponentSite(top, name));
}

}  // namespace shunter::pipeline
