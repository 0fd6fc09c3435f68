#include "api/pipeline/term.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "api/pipeline/functions.h"

namespace shunter::pipeline {
namespace {

constexpr int kMaxTermDepth = 64;
constexpr size_t kMaxExpressionBytes = 65'536;

// The binary operators, from the loosest to the tightest. A longer one comes before its prefix.
constexpr std::array<std::array<std::string_view, 7>, 5> kOperators = {{
    {"||"},
    {"&&"},
    {"==", "!=", "<=", ">=", "<", ">", "in"},
    {"+", "-"},
    {"*", "/", "%"},
}};

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

Term Literal(Json value) { return {.value = std::move(value)}; }

// The kind of `object[key]`, if that names one of the task's inputs.
std::optional<Term::Kind> InputKind(const Term& object, const Term& key) {
  if (object.kind != Term::Kind::kIndex || object.operands[0].kind != Term::Kind::kVariable ||
      object.operands[0].name != "inputs" || !key.value.is_string()) {
    return std::nullopt;
  }
  const Json& field = object.operands[1].value;
  if (field == "parameter_values" || field == "parameters") return Term::Kind::kParameter;
  if (field == "artifacts") return Term::Kind::kArtifact;
  return std::nullopt;
}

class TermParser {
 public:
  explicit TermParser(std::string_view text) : text_(text), rest_(text) {}

  StatusOr<Term> ParseAll() {
    ASSIGN_OR_RETURN(Term term, ParseChoice());
    if (!AtEnd()) return Expected("an operator or the end");
    return term;
  }

 private:
  bool AtEnd() {
    while (!rest_.empty() && absl::ascii_isspace(rest_[0])) rest_.remove_prefix(1);
    return rest_.empty();
  }

  bool Take(std::string_view symbol) {
    if (symbol.empty() || AtEnd() || !rest_.starts_with(symbol)) return false;
    const std::string_view after = rest_.substr(symbol.size());
    if (IsWordCharacter(symbol.back()) && !after.empty() && IsWordCharacter(after[0])) return false;
    rest_ = after;
    return true;
  }

  std::string TakeWord() {
    if (AtEnd() || absl::ascii_isdigit(rest_[0])) return "";
    std::string word(rest_.begin(), std::ranges::find_if_not(rest_, IsWordCharacter));
    rest_.remove_prefix(word.size());
    return word;
  }

  Status Expected(std::string_view what) {
    if (AtEnd()) return InvalidArgument("Expected {} at the end.", what);
    return InvalidArgument("Expected {} at character {}, but found {}.", what,
                           text_.size() - rest_.size() + 1, Quoted(FirstCodePoints(rest_, 20)));
  }

  Status Require(std::string_view symbol) {
    return Take(symbol) ? OkStatus() : Expected(Quoted(symbol));
  }

  static Status TooDeep() {
    return InvalidArgument("It is nested more than {} deep.", kMaxTermDepth);
  }

  static Status Append(Term& parent, Term operand) {
    parent.depth = std::max(parent.depth, operand.depth + 1);
    parent.operands.push_back(std::move(operand));
    return parent.depth > kMaxTermDepth ? TooDeep() : OkStatus();
  }

  // Makes `term` the first operand of `parent`, which takes its place.
  static Status Wrap(Term& term, Term parent) {
    RETURN_IF_ERROR(Append(parent, std::move(term)));
    term = std::move(parent);
    return OkStatus();
  }

  StatusOr<Term> ParseChoice() {
    if (++nesting_ > kMaxTermDepth) return TooDeep();
    ASSIGN_OR_RETURN(Term term, ParseBinary(0));
    if (Take("?")) {
      RETURN_IF_ERROR(Wrap(term, {.kind = Term::Kind::kCall, .name = "?"}));
      RETURN_IF_ERROR(ParseOperand(term));
      RETURN_IF_ERROR(Require(":"));
      RETURN_IF_ERROR(ParseOperand(term));
    }
    --nesting_;
    return term;
  }

  Status ParseOperand(Term& parent) {
    ASSIGN_OR_RETURN(Term operand, ParseChoice());
    return Append(parent, std::move(operand));
  }

  Status ParseOperands(Term& parent, std::string_view closer) {
    while (!Take(closer)) {
      RETURN_IF_ERROR(ParseOperand(parent));
      if (!Take(",")) return Require(closer);
    }
    return OkStatus();
  }

  StatusOr<Term> ParseBinary(size_t level) {
    if (level == kOperators.size()) return ParseUnary();
    ASSIGN_OR_RETURN(Term term, ParseBinary(level + 1));
    const auto& symbols = kOperators.at(level);
    while (true) {
      const auto* symbol = std::ranges::find_if(symbols, [&](auto each) { return Take(each); });
      if (symbol == symbols.end()) return term;
      // A long chain of Elif gives as long a chain of &&, so these stay flat.
      const bool flat = level < 2 && term.kind == Term::Kind::kCall && term.name == *symbol;
      if (!flat)
        RETURN_IF_ERROR(Wrap(term, {.kind = Term::Kind::kCall, .name = std::string(*symbol)}));
      ASSIGN_OR_RETURN(Term right, ParseBinary(level + 1));
      RETURN_IF_ERROR(Append(term, std::move(right)));
    }
  }

  StatusOr<Term> ParseUnary() {
    Strings signs;
    while (!AtEnd() && (rest_[0] == '!' || rest_[0] == '-')) {
      signs.emplace_back(rest_[0] == '!' ? "!" : "negate");
      rest_.remove_prefix(1);
    }
    ASSIGN_OR_RETURN(Term term, ParsePrimary());
    RETURN_IF_ERROR(ParseSuffixes(term));
    for (; !signs.empty(); signs.pop_back())
      RETURN_IF_ERROR(Wrap(term, {.kind = Term::Kind::kCall, .name = signs.back()}));
    return term;
  }

  Status ParseSuffixes(Term& term) {
    while (true) {
      if (Take("[")) {
        ASSIGN_OR_RETURN(Term key, ParseChoice());
        RETURN_IF_ERROR(Require("]"));
        RETURN_IF_ERROR(Index(term, std::move(key)));
      } else if (Take(".")) {
        RETURN_IF_ERROR(ParseMember(term));
      } else {
        return OkStatus();
      }
    }
  }

  Status ParseMember(Term& term) {
    const std::string word = TakeWord();
    if (word.empty()) return Expected("a name");
    if (!Take("(")) return Index(term, Literal(word));
    RETURN_IF_ERROR(Wrap(term, {.kind = Term::Kind::kCall, .name = word}));
    return ParseArguments(term);
  }

  Status ParseArguments(Term& call) {
    RETURN_IF_ERROR(ParseOperands(call, ")"));
    return CheckFunction(call.name, call.operands.size());
  }

  static Status Index(Term& term, Term key) {
    if (const std::optional<Term::Kind> kind = InputKind(term, key)) {
      term = {.kind = *kind, .name = key.value.get<std::string>()};
      return OkStatus();
    }
    RETURN_IF_ERROR(Wrap(term, {.kind = Term::Kind::kIndex}));
    return Append(term, std::move(key));
  }

  StatusOr<Term> ParsePrimary() {
    if (Take("(")) {
      ASSIGN_OR_RETURN(Term inner, ParseChoice());
      RETURN_IF_ERROR(Require(")"));
      return inner;
    }
    if (Take("[")) {
      Term list{.kind = Term::Kind::kList};
      RETURN_IF_ERROR(ParseOperands(list, "]"));
      return list;
    }
    if (AtEnd()) return Expected("a value");
    if (rest_[0] == '\'' || rest_[0] == '"') return ParseString();
    if (absl::ascii_isdigit(rest_[0])) return ParseNumber();
    const std::string word = TakeWord();
    if (word.empty()) return Expected("a value");
    if (word == "true" || word == "false") return Literal(word == "true");
    if (word == "null") return Literal(nullptr);
    if (!Take("(")) return Term{.kind = Term::Kind::kVariable, .name = word};
    Term call{.kind = Term::Kind::kCall, .name = word};
    RETURN_IF_ERROR(ParseArguments(call));
    return call;
  }

  StatusOr<Term> ParseNumber() {
    size_t end = 0;
    const auto is_exponent_sign = [&] {
      return (rest_[end] == '-' || rest_[end] == '+') && absl::ascii_tolower(rest_[end - 1]) == 'e';
    };
    while (end < rest_.size() &&
           (IsWordCharacter(rest_[end]) || rest_[end] == '.' || is_exponent_sign())) {
      ++end;
    }
    const std::optional<int64_t> whole = ParseInt(rest_.substr(0, end));
    const std::optional<double> number = ParseDouble(rest_.substr(0, end));
    if (!number || !std::isfinite(*number)) return Expected("a number");
    rest_.remove_prefix(end);
    return whole ? Literal(*whole) : Literal(*number);
  }

  StatusOr<Term> ParseString() {
    constexpr std::string_view kEscapes = R"(\'"nrt)";
    constexpr std::string_view kEscaped = "\\'\"\n\r\t";
    std::string text;
    for (size_t i = 1; i < rest_.size(); ++i) {
      if (rest_[i] == rest_[0]) {
        rest_.remove_prefix(i + 1);
        return Literal(text);
      }
      // The compiler escapes nothing, so a backslash before anything else is the user's own.
      const bool backslash = rest_[i] == '\\' && i + 1 < rest_.size();
      const size_t escape = backslash ? kEscapes.find(rest_[i + 1]) : std::string_view::npos;
      if (escape == std::string_view::npos) {
        text += rest_[i];
      } else {
        text += kEscaped[escape];
        ++i;
      }
    }
    return InvalidArgument("The string at character {} has no closing quote.",
                           text_.size() - rest_.size() + 1);
  }

  std::string_view text_;
  std::string_view rest_;
  int nesting_ = 0;
};

}  // namespace

StatusOr<Term> ParseTerm(std::string_view text) {
  if (text.size() > kMaxExpressionBytes)
    return InvalidArgument("It is longer than {} bytes.", kMaxExpressionBytes);
  return TermParser(text).ParseAll();
}

}  // namespace shunter::pipeline
