#include "api/pipeline/checks.h"
#include "api/pipeline/placeholder_syntax.h"

namespace shunter::pipeline {
namespace {

// Calls `visit` with each placeholder in the keys and strings of `value`, and with its text.
void VisitPlaceholders(const Json& value, const auto& visit) {
  if (value.is_string()) {
    const std::string_view text = value.get_ref<const std::string&>();
    for (size_t done = 0; const auto placeholder = FindPlaceholder(text, done);) {
      done = placeholder->end;
      visit(*placeholder, text.substr(placeholder->begin, done - placeholder->begin));
    }
  } else if (value.is_structured()) {
    for (const auto& [key, item] : value.items()) {
      if (value.is_object()) VisitPlaceholders(Json(key), visit);
      VisitPlaceholders(item, visit);
    }
  }
}

// What is wrong with an unknown placeholder. Nothing if it is likely meant for another program, as
// Helm's {{$.Values}} is.
std::optional<std::string> UnknownPlaceholderAdvice(const Placeholder& placeholder) {
  const std::string& word = placeholder.name;
  if (word == "workspace_path")
    return "Vertex AI has no workspaces: pass files between tasks as artifacts.";
  if (word == "inputs") {
    return "Write {{$.inputs.parameters['NAME']}}, or {{$.inputs.artifacts['NAME'].uri}} with uri, "
           "path or metadata.";
  }
  if (word == "outputs") {
    return "Write {{$.outputs.parameters['NAME'].output_file}}, or "
           "{{$.outputs.artifacts['NAME'].uri}} with uri, path or metadata.";
  }
  if (word.starts_with("pipeline_") || word == "input" || word == "output")
    return Suggest(word, PlaceholderWords());
  return std::nullopt;
}

class ExecutorCheck {
 public:
  explicit ExecutorCheck(const Component& component) : component_(component) {}

  std::set<std::string> undeclared;

  void CheckContainer(const Container& container, const spec::Site& site) {
    CheckValue(container.image, site.Field("image"));
    for (size_t i = 0; i < container.command.size(); ++i)
      CheckArgument(container.command[i], site.Field("command").Item(i));
    for (size_t i = 0; i < container.args.size(); ++i)
      CheckArgument(container.args[i], site.Field("args").Item(i));
    for (size_t i = 0; i < container.env.size(); ++i)
      CheckValue(container.env[i].value, site.Field("env").Item(i));
    const Resources& all = container.resources;
    CheckValue(Json::array({all.cpu_limit, all.memory_limit, all.cpu_request, all.memory_request,
                            all.accelerator_type, all.accelerator_count}),
               site.Field("resources"));
  }

  void CheckImporter(const Importer& importer, const spec::Site& site) {
    const spec::Site uri = site.Field("artifactUri");
    if (importer.uri.kind == Source::Kind::kParentInput) {
      CheckParameter(importer.uri.name, uri);
    } else if (!importer.uri.constant.is_string() && !importer.uri.constant.is_null()) {
      uri.Error("must be text, but is {}.", Shown(importer.uri.constant));
    }
    CheckValue(importer.uri.constant, uri);
    CheckValue(importer.metadata, site.Field("metadata"));
    if (component_.outputs.artifacts.size() != 1 || !component_.outputs.parameters.empty())
      site.Error("gives one artifact, so its component must declare exactly that output.");
  }

 private:
  void CheckArgument(const Json& part, const spec::Site& site) {
    if (part.is_string()) {
      const Json compound = ParseCompound(part.get_ref<const std::string&>());
      return compound.is_null() ? CheckValue(part, site) : CheckArgument(compound, site);
    }
    if (part.is_array()) {
      for (const Json& item : part) CheckArgument(item, site);
    } else if (part.contains("Concat")) {
      if (!part["Concat"].is_array()) site.Error("has a Concat that is not a list.");
      CheckArgument(part["Concat"], site);
    } else if (part.contains("IfPresent")) {
      const Json& choice = part["IfPresent"];
      const std::string name = JsonString(choice, "InputName");
      if (name.empty() || !choice.contains("Then") ||
          choice.size() != (choice.contains("Else") ? 3 : 2)) {
        return site.Error("has an IfPresent that must have InputName, Then and at most Else.");
      }
      if (!component_.inputs.artifacts.contains(name))
        CheckDeclared(name, "input", component_.inputs.parameters, site);
      CheckArgument(choice["Then"], site);
      CheckArgument(JsonField(choice, "Else"), site);
    }
  }

  void CheckDeclared(const std::string& name, std::string_view noun, const auto& definitions,
                     const spec::Site& site) {
    if (definitions.contains(name)) return;
    site.Error("names the {} {}, which its component does not declare. {}", noun, Quoted(name),
               suggester_.For(name, definitions));
  }

  void CheckParameter(const std::string& name, const spec::Site& site) {
    if (IsPassedOn(name) && !component_.inputs.parameters.contains(name)) {
      undeclared.insert(name);
    } else {
      CheckDeclared(name, "input parameter", component_.inputs.parameters, site);
    }
  }

  void CheckValue(const Json& value, const spec::Site& site) {
    VisitPlaceholders(value, [&](const Placeholder& placeholder, std::string_view text) {
      using enum Placeholder::Kind;
      const std::string& name = placeholder.name;
      switch (placeholder.kind) {
        case kInputParameter:
          return CheckParameter(name, site);
        case kInputArtifact:
          return CheckDeclared(name, "input artifact", component_.inputs.artifacts, site);
        case kOutputParameter:
          return CheckDeclared(name, "output parameter", component_.outputs.parameters, site);
        case kOutputArtifact:
          return CheckDeclared(name, "output artifact", component_.outputs.artifacts, site);
        case kUnknown:
          if (const auto advice = UnknownPlaceholderAdvice(placeholder))
            site.Error("has the unknown placeholder {}. {}", Quoted(text), *advice);
          return;
        default:
          return;
      }
    });
  }

  const Component& component_;
  Suggester suggester_;
};

}  // namespace

std::set<std::string> CheckExecutor(const Component& component, const spec::Site& top) {
  const spec::Site site = top.Field("deploymentSpec.executors").Field(component.executor_label);
  ExecutorCheck check(component);
  if (const Container* container = component.AsContainer())
    check.CheckContainer(*container, site.Field("container"));
  if (const Importer* importer = component.AsImporter())
    check.CheckImporter(*importer, site.Field("importer"));
  return std::move(check.undeclared);
}

void CheckConstant(const Json& constant, const Task& task, const Component& component,
                   const spec::Site& site) {
  VisitPlaceholders(constant, [&](const Placeholder& placeholder, std::string_view text) {
    const std::string& name = placeholder.name;
    if (placeholder.kind == Placeholder::Kind::kInputParameter && IsPassedOn(name) &&
        !task.parameters.contains(name) && !component.inputs.parameters.contains(name)) {
      site.Error("names {}, which is not an input of its task. Add that input.", Quoted(name));
    }
    if (placeholder.kind != Placeholder::Kind::kUnknown) return;
    const std::optional<std::string> advice = UnknownPlaceholderAdvice(placeholder);
    if (!advice) return;
    // A constant is the user's own text, which may hold anything.
    if (name == "workspace_path") return site.Error("has {}. {}", Quoted(text), *advice);
    site.Warn("has the unknown placeholder {}, which stays as it is. {}", Quoted(text), *advice);
  });
}

}  // namespace shunter::pipeline
