#include "api/pipeline/check.h"

#include "api/pipeline/checks.h"
#include "api/pipeline/reader.h"

namespace shunter::pipeline {

spec::Site ComponentSite(const spec::Site& top, std::string_view name) {
  return name.empty() ? top.Field("root") : top.Field("components").Field(name);
}

Pipeline CheckPipeline(const Json& spec, const spec::Site& site) {
  Pipeline pipeline = ReadSpec(Field(spec, site));
  const auto order = [&](std::string_view name, Component& component) {
    if (Dag* dag = std::get_if<Dag>(&component.body))
      OrderTasks(*dag, ComponentSite(site, name).Field("dag"));
  };
  order("", pipeline.root);
  for (auto& [name, component] : pipeline.components) order(name, component);
  CheckSize(pipeline, site);
  CheckWiring(pipeline, site);
  return pipeline;
}

StatusOr<Pipeline> ReadPipeline(const google::protobuf::Struct& spec) {
  constexpr size_t kMaxListed = 5;
  if (spec.fields().empty())
    return InvalidArgument("pipelineSpec is required. Give the compiled pipeline there.");
  spec::Diagnostics diagnostics;
  Pipeline pipeline = CheckPipeline(ToJson(spec), {&diagnostics, "pipelineSpec"});
  Strings errors;
  for (const spec::Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity == spec::Severity::kError) errors.push_back(diagnostic.message);
  }
  if (errors.empty()) return pipeline;
  if (const size_t count = errors.size(); count > kMaxListed) {
    errors.resize(kMaxListed);
    errors.push_back(Format("`shunter check` shows {} more.", count - kMaxListed));
  }
  return InvalidArgument("{}", Join(errors, "\n"));
}

}  // namespace shunter::pipeline
