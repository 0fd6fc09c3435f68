#pragma once

#include <set>
#include <string>

#include "api/pipeline/pipeline.h"
#include "api/spec/diagnostic.h"

// The checks of how the parts of a spec fit together. `top` is the place of the spec.
namespace shunter::pipeline {

// The place of a component. That of the root has no name.
spec::Site ComponentSite(const spec::Site& top, std::string_view name);

// Fills in `dag.order`, or reports a cycle. `site` is the place of the DAG.
void OrderTasks(Dag& dag, const spec::Site& site);

// Reports recursion, and what is past a limit.
void CheckSize(const Pipeline& pipeline, const spec::Site& top);

// Checks the placeholders of a container or an importer. Returns the parameters that they need and
// that the component does not declare, which each of its tasks must then pass.
std::set<std::string> CheckExecutor(const Component& component, const spec::Site& top);

// Checks the placeholders in a constant input of `task`.
void CheckConstant(const Json& constant, const Task& task, const Component& component,
                   const spec::Site& site);

// Checks every task's inputs, and every DAG's outputs, against what they name.
void CheckWiring(const Pipeline& pipeline, const spec::Site& top);

}  // namespace shunter::pipeline
