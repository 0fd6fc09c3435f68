#include "api/pipeline/placeholders.h"

#include <algorithm>

#include "api/pipeline/placeholder_syntax.h"
#include "api/pipeline/values.h"

namespace shunter::pipeline {
namespace {

constexpr size_t kMaxExpansionDepth = 8;
constexpr size_t kMaxExpandedBytes = size_t{16} << 20U;
// Placeholders that give nothing take time too.
constexpr size_t kBytesChargedForEach = 64;

std::string LocalPath(std::string_view uri) {
  if (ConsumePrefix(uri, "gs://")) return Format("/gcs/{}", uri);
  return std::string(uri);
}

std::string JsonEscaped(const std::string& text) {
  const std::string quoted = DumpJson(text);
  return quoted.substr(1, quoted.size() - 2);
}

class Expander {
 public:
  // Without an executor input, the placeholders that need one stay as they are.
  Expander(const Json* executor_input, const Json& parameters, const Facts& facts)
      : executor_input_(executor_input), parameters_(parameters), facts_(facts) {}
  Expander(const Json& executor_input, const Facts& facts)
      : Expander(&executor_input, JsonField(JsonField(executor_input, "inputs"), "parameterValues"),
                 facts) {}

  // A string in a list or a struct is escaped when that is written as JSON, and so not here.
  StatusOr<std::string> Text(std::string_view text, bool in_structure = false) {
    std::string result;
    size_t done = 0;
    while (const std::optional<Placeholder> placeholder = FindPlaceholder(text, done)) {
      result += text.substr(done, placeholder->begin - done);
      done = placeholder->end;
      ASSIGN_OR_RETURN(const std::optional<Json> value, Resolve(*placeholder));
      if (!value) {
        result += text.substr(placeholder->begin, done - placeholder->begin);
        continue;
      }
      // Level 0 leaves a list or a struct to stand in JSON as it is.
      const bool escapes =
          !in_structure && placeholder->escape && (placeholder->escape == 1 || value->is_string());
      const std::string piece = escapes ? JsonEscaped(ValueText(*value)) : ValueText(*value);
      RETURN_IF_ERROR(Charge(piece.size()));
      result += piece;
    }
    result += text.substr(done);
    return result;
  }

  StatusOr<Json> Value(const Json& value, bool in_structure = false) {
    if (value.is_string()) {
      ASSIGN_OR_RETURN(std::string text, Text(value.get_ref<const std::string&>(), in_structure));
      return Json(std::move(text));
    }
    if (value.is_primitive()) return value;
    Json result(value.type());
    for (const auto& [key, item] : value.items()) {
      if (value.is_array()) {
        ASSIGN_OR_RETURN(result.emplace_back(), Value(item, true));
        continue;
      }
      ASSIGN_OR_RETURN(const std::string new_key, Text(key, true));
      ASSIGN_OR_RETURN(result[new_key], IsCommand(key, item) ? Command(item) : Value(item, true));
    }
    return result;
  }

  Status AppendArguments(const Json& part, bool in_structure, Strings& arguments) {
    if (part.is_array()) {
      for (const Json& item : part) RETURN_IF_ERROR(AppendArguments(item, in_structure, arguments));
    } else if (part.contains("Concat")) {
      Strings pieces;
      RETURN_IF_ERROR(AppendArguments(part["Concat"], in_structure, pieces));
      arguments.push_back(Join(pieces, ""));
    } else if (part.contains("IfPresent")) {
      const Json& choice = part["IfPresent"];
      const char* branch = IsPresent(JsonString(choice, "InputName")) ? "Then" : "Else";
      return AppendArguments(JsonField(choice, branch), in_structure, arguments);
    } else if (!part.is_null()) {
      const std::string text = ValueText(part);
      if (const Json compound = ParseCompound(text); !compound.is_null())
        return AppendArguments(compound, in_structure, arguments);
      ASSIGN_OR_RETURN(arguments.emplace_back(), Text(text, in_structure));
    }
    return OkStatus();
  }

 private:
  // A component that was wrapped as a custom job has its command inside a parameter's value.
  bool IsCommand(std::string_view key, const Json& value) const {
    return executor_input_ != nullptr && (key == "command" || key == "args") && value.is_array() &&
           std::ranges::all_of(value, &Json::is_string);
  }

  StatusOr<Json> Command(const Json& parts) {
    Strings arguments;
    RETURN_IF_ERROR(AppendArguments(parts, true, arguments));
    return Json(arguments);
  }

  Status Charge(size_t bytes) {
    charged_bytes_ += bytes + kBytesChargedForEach;
    if (charged_bytes_ <= kMaxExpandedBytes) return OkStatus();
    return InvalidArgument(
        "The placeholders expand to more than {} MiB. Pass large values as "
        "artifacts.",
        kMaxExpandedBytes >> 20U);
  }

  const Json& Entry(const std::string& side, const std::string& group,
                    const std::string& name) const {
    return JsonField(JsonField(JsonField(*executor_input_, side), group), name);
  }

  bool IsPresent(const std::string& name) const {
    return !JsonField(parameters_, name).is_null() ||
           !JsonField(Entry("inputs", "artifacts", name), "artifacts").empty();
  }

  // What stands for an input that has no value. In a parameter's value, such a placeholder is more
  // likely the user's own text.
  std::optional<Json> Absent(Json stand_in) const {
    if (executor_input_ == nullptr || !open_.empty()) return std::nullopt;
    return std::make_optional(std::move(stand_in));
  }

  // Nothing if the placeholder is to stay as it is.
  using Resolved = StatusOr<std::optional<Json>>;

  static Resolved Found(Json value) { return std::make_optional(std::move(value)); }
  static Resolved Unchanged() { return std::optional<Json>(); }

  Resolved Resolve(const Placeholder& placeholder) {
    using enum Placeholder::Kind;
    if (placeholder.kind == kInputParameter) return ResolveParameter(placeholder.name);
    if (placeholder.kind == kFact) {
      const std::string& fact = FactNamed(facts_, placeholder.name);
      return fact.empty() && placeholder.name.starts_with("pipeline_task_") ? Unchanged()
                                                                            : Found(fact);
    }
    if (executor_input_ == nullptr) return Unchanged();
    switch (placeholder.kind) {
      case kExecutorInput:
        return Found(*executor_input_);
      case kOutputFile:
        return Found(LocalPath(JsonString(JsonField(*executor_input_, "outputs"), "outputFile")));
      case kOutputParameter: {
        const Json& file =
            JsonField(Entry("outputs", "parameters", placeholder.name), "outputFile");
        return file.is_string() ? Found(LocalPath(file.get<std::string>())) : Unchanged();
      }
      case kInputArtifact:
      case kOutputArtifact:
        return ResolveArtifact(placeholder);
      default:
        return Unchanged();
    }
  }

  Resolved ResolveParameter(const std::string& name) {
    if (!parameters_.contains(name)) return Absent(nullptr);
    if (std::ranges::count(open_, name) > 0) return Unchanged();
    if (open_.size() == kMaxExpansionDepth) {
      return InvalidArgument("The parameter {} holds placeholders more than {} deep.",
                             Quoted(open_.front()), kMaxExpansionDepth);
    }
    open_.push_back(name);
    ASSIGN_OR_RETURN(Json value, Value(parameters_[name]));
    open_.pop_back();
    return Found(std::move(value));
  }

  Resolved ResolveArtifact(const Placeholder& placeholder) const {
    const char* side = placeholder.kind == Placeholder::Kind::kInputArtifact ? "inputs" : "outputs";
    const Json& list = JsonField(Entry(side, "artifacts", placeholder.name), "artifacts");
    if (placeholder.field.empty() && !placeholder.index)
      return list.is_array() ? Found(list) : Resolved(Absent(Json::array()));
    const size_t index = placeholder.index.value_or(0);
    if (!list.is_array() || index >= list.size()) return Absent("");
    const Json& artifact = list[index];
    if (placeholder.field.empty()) return Found(artifact);
    if (placeholder.field == "path") return Found(LocalPath(JsonString(artifact, "uri")));
    if (placeholder.field != "metadata") return Found(JsonString(artifact, placeholder.field));
    const Json& metadata = JsonField(artifact, "metadata");
    if (!placeholder.metadata_key) return Found(metadata.is_null() ? Json::object() : metadata);
    if (metadata.contains(*placeholder.metadata_key))
      return Found(metadata[*placeholder.metadata_key]);
    return InvalidArgument("The artifact {} has no {} in its metadata.", Quoted(placeholder.name),
                           Quoted(*placeholder.metadata_key));
  }

  const Json* executor_input_;
  const Json& parameters_;
  const Facts& facts_;
  // The parameters whose values are being expanded, outermost first.
  Strings open_;
  size_t charged_bytes_ = 0;
};

}  // namespace

StatusOr<std::string> ExpandText(std::string_view text, const Json& executor_input,
                                 const Facts& facts) {
  return Expander(executor_input, facts).Text(text);
}

StatusOr<Strings> ExpandArguments(const Strings& arguments, const Json& executor_input,
                                  const Facts& facts) {
  Strings expanded;
  RETURN_IF_ERROR(Expander(executor_input, facts).AppendArguments(arguments, false, expanded));
  return expanded;
}

StatusOr<Json> ExpandValue(const Json& value, const Json& executor_input, const Facts& facts) {
  return Expander(executor_input, facts).Value(value);
}

StatusOr<Json> ExpandConstant(const Json& value, const Json& parameters, const Facts& facts) {
  return Expander(nullptr, parameters, facts).Value(value);
}

}  // namespace shunter::pipeline
