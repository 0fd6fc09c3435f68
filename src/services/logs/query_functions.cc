#include "services/logs/query_functions.h"

#include <absl/strings/numbers.h>
#include <arpa/inet.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "api/resource/names.h"
#include "base/crypto.h"
#include "base/encoding.h"

namespace shunter::logs {
namespace {

using Arguments = std::vector<Operand>;

Status WrongCall(std::string_view example) {
  return InvalidArgument("In the filter, {}() is called as in {}.", Cut(example, "(").first,
                         example);
}

// The last argument of every function is plain text.
bool Has(const Arguments& arguments, size_t count) {
  return arguments.size() == count && !arguments.back().is_call;
}

std::string TextOf(const Scalar& value) {
  return std::visit([](const auto& held) { return Format("{}", held); }, value);
}

StatusOr<EntryTest> LogIdTest(const Arguments& arguments) {
  if (!Has(arguments, 1)) return WrongCall(R"(log_id("workerpool0-0"))");
  return [id = ToLower(arguments[0].Text())](const LogEntry& entry) {
    return ToLower(PercentDecode(Cut(entry.log_name(), "/logs/").second)) == id;
  };
}

StatusOr<EntryTest> SourceTest(const Arguments& arguments) {
  const std::string source = Has(arguments, 1) ? arguments[0].Text() : "";
  if (!source.starts_with("projects/")) return WrongCall("source(projects/PROJECT)");
  return [number = resource::ProjectNumber(Cut(source, "/").second)](const LogEntry& entry) {
    return resource::ProjectNumber(Cut(Cut(entry.log_name(), "/").second, "/").first) == number;
  };
}

StatusOr<EntryTest> SampleTest(const Arguments& arguments) {
  const double fraction = Has(arguments, 2) ? ParseDouble(arguments[1].Text()).value_or(0) : 0;
  if (std::isnan(fraction) || fraction <= 0 || fraction > 1)
    return WrongCall("sample(insertId, 0.25), with a fraction above 0 and up to 1");
  ASSIGN_OR_RETURN(const EntryField field, CompileOperand(arguments[0]));
  return [any = field.any, fraction](const LogEntry& entry) {
    return any(entry, [&](const Scalar& value) {
      const std::string start = Sha256(TextOf(value)).substr(0, 8);
      return std::ldexp(std::stoul(start, nullptr, 16), -32) < fraction;
    });
  };
}

// An address or a range, as its family's letter and then its leading bits. So one range holds
// another if it is a prefix of it.
std::optional<std::string> LeadingBits(std::string_view text) {
  const auto [address, length] = Cut(text, "/");
  const bool is_v6 = Contains(address, ":");
  const int width = is_v6 ? 128 : 32;
  const int64_t count = Contains(text, "/") ? ParseInt(length).value_or(-1) : width;
  std::array<unsigned char, sizeof(in6_addr)> bytes{};
  if (count < 0 || count > width ||
      inet_pton(is_v6 ? AF_INET6 : AF_INET, std::string(address).c_str(), bytes.data()) != 1)
    return std::nullopt;
  std::string bits = is_v6 ? "6" : "4";
  for (const unsigned char byte : bytes) bits += Format("{:08b}", byte);
  return bits.substr(0, count + 1);
}

StatusOr<EntryTest> NetworkTest(const Arguments& arguments) {
  const std::optional<std::string> network =
      Has(arguments, 2) ? LeadingBits(arguments[1].Text()) : std::nullopt;
  if (!network) return WrongCall(R"(ip_in_net(jsonPayload.peer, "10.1.2.0/24"))");
  ASSIGN_OR_RETURN(const EntryField field, CompileOperand(arguments[0]));
  return [any = field.any, network = *network](const LogEntry& entry) {
    return any(entry, [&](const Scalar& value) {
      return LeadingBits(TextOf(value)).value_or("").starts_with(network);
    });
  };
}

// Each word of the text, and each phrase in backticks, must be there between delimiters.
StatusOr<EntryTest> SearchTest(const Arguments& arguments) {
  static constexpr std::string_view kDelimiters = R"(\s\[\]<>(){}|!;,'"*&?+/:=@.\-$%\\_)";
  static const RE2 kToken(Format("`([^`]+)`|([^`{}]+)", kDelimiters));
  constexpr std::string_view kExample =
      R"(SEARCH("two words") or SEARCH(textPayload, "`a phrase`"))";
  if (!Has(arguments, 1) && !Has(arguments, 2)) return WrongCall(kExample);
  ASSIGN_OR_RETURN(const EntryField field,
                   arguments.size() == 1 ? FindEntryField({}) : CompileOperand(arguments[0]));
  const std::string text = arguments.back().Text();
  std::vector<ScalarTest> tokens;
  re2::StringPiece rest(text);
  for (std::string phrase, word; RE2::FindAndConsume(&rest, kToken, &phrase, &word);) {
    ASSIGN_OR_RETURN(tokens.emplace_back(),
                     FindsInText(Format("(?i)(^|[{0}]){1}($|[{0}])", kDelimiters,
                                        RE2::QuoteMeta(phrase + word))));
  }
  if (tokens.empty() || std::ranges::count(text, '`') % 2 != 0) return WrongCall(kExample);
  return [within = field.any_within, tokens](const LogEntry& entry) {
    return std::ranges::all_of(tokens, [&](const ScalarTest& test) { return within(entry, test); });
  };
}

// `convert` passes what it makes of a value, if anything, to a test.
StatusOr<EntryField> Converted(
    const Operand& operand, const std::function<bool(const Scalar&, const ScalarTest&)>& convert) {
  ASSIGN_OR_RETURN(const EntryField field, CompileOperand(operand));
  if (field.declared != nullptr &&
      (field.declared->message_type() != nullptr || field.declared->enum_type() != nullptr)) {
    return InvalidArgument("shunter cannot convert {} in a filter. Compare it as it is.",
                           field.declared->json_name());
  }
  const auto any = [inner = field.any, convert](const LogEntry& entry, const ScalarTest& test) {
    return inner(entry, [&](const Scalar& value) {
      return !std::holds_alternative<std::nullptr_t>(value) && convert(value, test);
    });
  };
  return EntryField{.any = any, .any_within = any, .is_present = [any](const LogEntry& entry) {
                      return any(entry, [](const Scalar&) { return true; });
                    }};
}

StatusOr<EntryField> Extracted(const Arguments& arguments) {
  constexpr std::string_view kExample =
      R"x(REGEXP_EXTRACT(textPayload, "loss=(\S+)"), with exactly one group)x";
  if (!Has(arguments, 2)) return WrongCall(kExample);
  ASSIGN_OR_RETURN(const auto expression, CompileExpression(arguments[1].Text()));
  if (expression->NumberOfCapturingGroups() != 1) return WrongCall(kExample);
  return Converted(arguments[0], [expression](const Scalar& value, const ScalarTest& test) {
    std::string group;
    return RE2::PartialMatch(TextOf(value), *expression, &group) && test(std::string_view(group));
  });
}

bool TestAs(std::string_view type, const Scalar& value, const ScalarTest& test) {
  const std::string text = TextOf(value);
  if (type == "STRING") return test(std::string_view(text));
  if (bool truth = false; type == "BOOL") return absl::SimpleAtob(text, &truth) && test(truth);
  if (const auto whole = ParseInt(text); whole && type == "INT64") return test(*whole);
  const std::optional<double> number = ParseDouble(text);
  return number && test(type == "INT64" ? std::round(*number) : *number);
}

StatusOr<EntryField> Cast(const Arguments& arguments) {
  static const Strings kTypes = {"STRING", "INT64", "FLOAT64", "BOOL"};
  const std::string type = Has(arguments, 2) ? ToUpper(arguments[1].Text()) : "";
  if (std::ranges::count(kTypes, type) == 0)
    return WrongCall("CAST(jsonPayload.step, INT64), to " + JoinAlternatives(kTypes));
  return Converted(arguments[0], std::bind_front(TestAs, type));
}

}  // namespace

StatusOr<EntryTest> CompileCall(const Operand& call) {
  const std::string name = ToLower(call.Text());
  if (name == "log_id") return LogIdTest(call.arguments);
  if (name == "source") return SourceTest(call.arguments);
  if (name == "sample") return SampleTest(call.arguments);
  if (name == "ip_in_net") return NetworkTest(call.arguments);
  if (name == "search") return SearchTest(call.arguments);
  return InvalidArgument(
      "The filter calls {}. The functions that stand alone are log_id, source, sample, ip_in_net "
      "and SEARCH. To search for this text, put it in quotes.",
      Quoted(call.Text()));
}

StatusOr<EntryField> CompileOperand(const Operand& operand) {
  if (!operand.is_call) return FindEntryField(operand.path);
  const std::string name = ToLower(operand.Text());
  if (name == "cast") return Cast(operand.arguments);
  if (name == "regexp_extract") return Extracted(operand.arguments);
  return InvalidArgument(
      "The filter takes a value from {}. The functions that give one are CAST and REGEXP_EXTRACT.",
      Quoted(operand.Text()));
}

StatusOr<std::shared_ptr<const RE2>> CompileExpression(const std::string& expression) {
  RE2::Options options(RE2::Quiet);
  // A filter may have thousands.
  options.set_max_mem(static_cast<int64_t>((size_t{128} << 10U) + (64 * expression.size())));
  auto compiled = std::make_shared<const RE2>(expression, options);
  if (compiled->ok()) return compiled;
  return InvalidArgument("In the filter, {} is not a regular expression that RE2 takes: {}.",
                         Quoted(expression), ToUtf8(compiled->error()));
}

StatusOr<ScalarTest> FindsInText(const std::string& expression) {
  ASSIGN_OR_RETURN(const auto compiled, CompileExpression(expression));
  return [compiled](const Scalar& value) {
    const auto* text = std::get_if<std::string_view>(&value);
    return text != nullptr && RE2::PartialMatch(*text, *compiled);
  };
}

}  // namespace shunter::logs
