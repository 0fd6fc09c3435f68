#include "api/spec/dna_spec.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/json.h"

namespace shunter::spec {
namespace {

using Kind = search::Parameter::Kind;

constexpr size_t kMaxDecisions = 2000;
constexpr size_t kMaxCandidates = 1000;
constexpr int64_t kMaxPicks = 100;
constexpr double kLargestBound = 1e300;
// Linux allows one argument 128 KiB.
constexpr size_t kLongestParams = 130'000;

// A trainer compares a literal with Python's own spelling of it, which a parsed number would lose.
// Python also writes NaN and Infinity bare, which is not JSON.
std::string WithNumbersQuoted(std::string_view json) {
  std::string quoted;
  for (size_t at = 0, end = 0; at < json.size(); at = end) {
    const auto in_word = [](char c) { return absl::ascii_isalnum(c) || Contains("+-.", {&c, 1}); };
    end = at + 1;
    if (json[at] == '"') {
      while (end < json.size() && json[end] != '"') end += json[end] == '\\' ? 2 : 1;
      ++end;
    } else if (in_word(json[at])) {
      while (end < json.size() && in_word(json[end])) ++end;
    }
    const std::string_view token = json.substr(at, end - at);
    const bool is_number = in_word(json[at]) && ParseDouble(token);
    quoted += is_number ? Format("\"{}\"", token) : token;
  }
  return quoted;
}

std::string LiteralText(const Json& literal) {
  if (literal.is_boolean()) return literal == true ? "True" : "False";
  const std::string text = literal.is_string() ? literal.get<std::string>() : DumpJson(literal);
  if (text == "NaN") return "nan";
  return text == "Infinity" || text == "-Infinity" ? ReplaceAll(text, "Infinity", "inf") : text;
}

// Empty unless they are three or more different numbers.
std::vector<double> RanksOf(const Strings& literals) {
  std::vector<double> numbers;
  for (const std::string& literal : literals) numbers.push_back(ParseDouble(literal).value_or(NAN));
  if (std::ranges::any_of(numbers, [](double number) { return std::isnan(number); })) return {};
  const std::set<double> sorted(numbers.begin(), numbers.end());
  if (sorted.size() < std::max<size_t>(numbers.size(), 3)) return {};
  for (double& number : numbers)
    number = static_cast<double>(std::distance(sorted.begin(), sorted.find(number)));
  return numbers;
}

std::string Joined(const std::string& key, const std::string& location) {
  const bool needs_dot = !key.empty() && !location.empty() && !location.starts_with('[');
  return Format("{}{}{}", key, needs_dot ? "." : "", location);
}

// The candidate under which a decision is active.
struct Branch {
  std::optional<size_t> parent;
  size_t index = 0;
};

class DnaReader {
 public:
  Status Read(const Json& node, const std::string& outer_key, const Branch& branch) {
    const std::string type = JsonString(node, "_type");
    const std::string kind = type.substr(type.rfind('.') + 1);
    const std::string key = Joined(outer_key, JsonString(node, "location"));
    if (kind == "Choices") return ReadChoices(node, key, branch);
    if (kind == "Float") return ReadFloat(node, key, branch);
    if (kind == "CustomDecisionPoint") {
      return InvalidArgument(
          "has the custom decision {}, which only your own code could sample. Use pg.oneof, "
          "pg.manyof and pg.floatv.",
          Quoted(key));
    }
    const Json& elements = JsonField(node, "elements");
    if ((kind != "Template" && kind != "Space") || !(elements.is_null() || elements.is_array())) {
      return InvalidArgument(
          "has {}{}, where a part of a DNASpec should be. Write the space with "
          "pg.dna_spec(SPACE).to_json_str().",
          type.empty() ? "a value with no _type" : "a " + Quoted(type),
          key.empty() ? "" : " at " + Quoted(key));
    }
    for (const Json& element : elements) RETURN_IF_ERROR(Read(element, key, branch));
    return OkStatus();
  }

  search::Space Take() { return std::move(space_); }

 private:
  Status Add(search::Parameter parameter, const Branch& branch) {
    if (space_.size() == kMaxDecisions) {
      return InvalidArgument(
          "has over {} decisions, counting each pick of a pg.manyof and all that is nested in it.",
          kMaxDecisions);
    }
    if (!keys_.insert(parameter.id).second)
      return InvalidArgument("has two decisions at {}.", Quoted(parameter.id));
    parameter.parent = branch.parent;
    if (branch.parent) parameter.parent_values = {static_cast<double>(branch.index)};
    space_.push_back(std::move(parameter));
    return OkStatus();
  }

  Status ReadFloat(const Json& node, const std::string& key, const Branch& branch) {
    search::Parameter range{.id = key,
                            .low = ParseDouble(JsonString(node, "min_value")).value_or(NAN),
                            .high = ParseDouble(JsonString(node, "max_value")).value_or(NAN)};
    // NaN is not in order with anything.
    const bool in_order =
        -kLargestBound <= range.low && range.low <= range.high && range.high <= kLargestBound;
    if (!in_order) {
      return InvalidArgument(
          "has the float {}, which needs a finite min_value and a max_value no smaller.",
          Quoted(key));
    }
    const std::string scale = JsonString(node, "scale");
    if (scale == "log" || scale == "rlog") {
      range.scale = scale == "log" ? search::Scale::kLog : search::Scale::kReverseLog;
      if (range.low <= 0)
        return InvalidArgument("has the float {}, whose log scale must start above 0.",
                               Quoted(key));
    } else if (!scale.empty() && scale != "linear") {
      return InvalidArgument("has the float {} with the scale {}. Use linear, log or rlog.",
                             Quoted(key), Quoted(scale));
    }
    return Add(std::move(range), branch);
  }

  static StatusOr<search::Parameter> ChoiceOf(const Json& node, const std::string& key) {
    const Json& candidates = JsonField(node, "candidates");
    const size_t count = candidates.is_array() ? candidates.size() : 0;
    if (count == 0 || count > kMaxCandidates) {
      return InvalidArgument("has the choice {} with {} candidates; it needs 1 to {}.", Quoted(key),
                             count, kMaxCandidates);
    }
    Strings literals;
    for (const Json& literal : JsonField(node, "literal_values"))
      literals.push_back(LiteralText(literal));
    if (!literals.empty() && literals.size() != count) {
      return InvalidArgument("has the choice {} with {} candidates but {} literal_values.",
                             Quoted(key), count, literals.size());
    }
    search::Parameter choice{.kind = Kind::kCategorical, .ranks = RanksOf(literals)};
    for (size_t i = 0; i < count; ++i) {
      choice.values.push_back(static_cast<double>(i));
      choice.categories.push_back(
          Format("{}/{}{}", i, count, literals.empty() ? "" : Format(" ({})", literals[i])));
    }
    return choice;
  }

  Status ReadChoices(const Json& node, const std::string& key, const Branch& branch) {
    ASSIGN_OR_RETURN(search::Parameter choice, ChoiceOf(node, key));
    const size_t count = choice.values.size();
    const int64_t picks =
        JsonField(node, "num_choices").is_null() ? 1 : JsonInt(node, "num_choices");
    const bool distinct = JsonField(node, "distinct") != false;
    if (const int64_t most = distinct ? std::min<int64_t>(count, kMaxPicks) : kMaxPicks;
        picks < 1 || picks > most) {
      return InvalidArgument("has the choice {} with num_choices {}; it must be from 1 to {}.",
                             Quoted(key), Quoted(LiteralText(node["num_choices"])), most);
    }
    std::optional<size_t> previous;
    for (int64_t pick = 0; pick < picks; ++pick) {
      choice.id = picks == 1 ? key : Format("{}[{}]", key, pick);
      if (picks > 1) {
        choice.pick = {.previous = previous,
                       .later = static_cast<size_t>(picks - pick - 1),
                       .distinct = distinct,
                       .sorted = JsonField(node, "sorted") == true};
      }
      previous = space_.size();
      RETURN_IF_ERROR(Add(choice, branch));
      for (size_t i = 0; i < count; ++i) {
        RETURN_IF_ERROR(Read(node["candidates"][i], Format("{}[={}/{}]", choice.id, i, count),
                             {.parent = previous, .index = i}));
      }
    }
    return OkStatus();
  }

  search::Space space_;
  std::set<std::string> keys_;
};

// Of any architecture's `--nas_params_str`.
size_t LongestParams(const search::Space& space) {
  constexpr size_t kLongestNumber = 24;
  // By choice and candidate, what the decisions below take.
  std::vector<std::map<double, size_t>> nested(space.size());
  size_t total = 0;
  for (size_t i = space.size(); i-- > 0;) {
    const search::Parameter& parameter = space[i];
    size_t longest = parameter.IsListed() ? 0 : kLongestNumber;
    for (size_t j = 0; j < parameter.categories.size(); ++j) {
      longest = std::max(longest,
                         DumpJson(parameter.categories[j]).size() + nested[i][parameter.values[j]]);
    }
    (parameter.parent ? nested[*parameter.parent][parameter.parent_values[0]] : total) +=
        DumpJson(parameter.id).size() + longest + 4;
  }
  return total;
}

}  // namespace

StatusOr<search::Space> ReadDnaSpec(std::string_view json) {
  ConsumePrefix(json, "\xEF\xBB\xBF");
  const StatusOr<Json> root = ParseJsonObject(WithNumbersQuoted(json));
  if (!root.ok()) {
    // The text as it was given has the right columns.
    Status fault = ParseJsonObject(json).status();
    fault.Update(root.status());
    return InvalidArgument("is not the JSON of a PyGlove DNASpec. {}", MessageOf(fault));
  }
  DnaReader reader;
  RETURN_IF_ERROR(reader.Read(*root, "", {}));
  search::Space space = reader.Take();
  if (LongestParams(space) <= kLongestParams) return space;
  // PyGlove does not need the literals.
  for (search::Parameter& parameter : space) {
    for (std::string& category : parameter.categories) category = Cut(category, " ").first;
  }
  if (const size_t longest = LongestParams(space); longest > kLongestParams) {
    return InvalidArgument(
        "has architectures whose --nas_params_str takes {} bytes; the limit is {}. Shorten the "
        "names of its fields.",
        longest, kLongestParams);
  }
  return space;
}

std::string NasParamsOf(const TrialParameters& parameters) {
  Strings entries;
  for (const vertex::Trial::Parameter& parameter : parameters) {
    const google::protobuf::Value& value = parameter.value();
    // A whole float keeps its point, or PyGlove would take it for a choice.
    entries.push_back(Format("{}: {}", DumpJson(parameter.parameter_id()),
                             DumpJson(value.has_number_value() ? Json(value.number_value())
                                                               : Json(value.string_value()))));
  }
  return Format("{{{}}}", Join(entries, ", "));
}

TrialParameters ParseNasParams(std::string_view json) {
  TrialParameters parameters;
  const Json decisions = ParseJsonObject(json).value_or(Json::object());
  for (const auto& item : decisions.items()) {
    if (!item.value().is_number() && !item.value().is_string()) continue;
    vertex::Trial::Parameter& parameter = *parameters.Add();
    parameter.set_parameter_id(item.key());
    if (item.value().is_number()) {
      parameter.mutable_value()->set_number_value(item.value().get<double>());
    } else {
      parameter.mutable_value()->set_string_value(item.value().get<std::string>());
    }
  }
  return parameters;
}

TrialParameters WithLiterals(TrialParameters parameters) {
  for (vertex::Trial::Parameter& parameter : parameters) {
    std::string_view literal = Cut(parameter.value().string_value(), " (").second;
    if (literal.empty()) continue;
    literal.remove_suffix(1);
    // That of a candidate with decisions of its own would only repeat their ranges.
    if (Contains(literal, "Of(") || Contains(literal, "Float("))
      literal = Cut(parameter.value().string_value(), " (").first;
    if (literal.size() > 2 && literal.starts_with('\'') && literal.ends_with('\''))
      literal = literal.substr(1, literal.size() - 2);
    parameter.mutable_value()->set_string_value(std::string(literal));
  }
  return parameters;
}

}  // namespace shunter::spec
