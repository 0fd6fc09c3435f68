#include "services/tuning/failure_cause.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

namespace shunter::tuning {
namespace {

// An error further from the end than this was one that the program got over.
constexpr size_t kLinesOfAnError = 15;

// torchrun and Accelerate follow a worker's error with a long one of their own.
bool IsLaunchersError(const std::string& line) {
  return Contains(line, "ChildFailedError") || Contains(line, "CalledProcessError");
}

// Nothing if the line tells of no error.
std::optional<FailureCause> CauseInLine(const std::string& line,
                                        const spec::TrialParameters& parameters) {
  static const RE2 kBrokenCommand(
      // argparse, Click, Abseil, Fire and Transformers.
      "error: (unrecognized arguments|the following arguments are required|ambiguous option)|"
      "invalid (int|float) value|No such option|Missing (option|argument)|"
      "unexpected extra argument|Unknown command line flag|Could not consume arg|"
      "arguments are not used by|"
      // Hydra.
      "Could not override|Cannot find primary config|Error parsing override|"
      "hydra.cc/docs/.*override_grammar|"
      // The installation of the job's packages.
      "^shunter: Cannot install|"
      // Python and the shell.
      R"(\b(Syntax|Indentation|Tab|Name)Error:|\d: [Ss]yntax error)");
  static const RE2 kSomethingMissing(
      R"(\b(ModuleNotFound|Import|FileNotFound)Error:|python[\d.]*: (No module named|can't open))"
      R"(|Error while finding module specification|sh: .*[Cc]an(not|'t) open)");
  static const RE2 kBadValues(
      R"((?i)out ?of ?memory|MemoryError|ResourceExhausted|\bnan\b|non-?finite|diverge|)"
      R"(\b(Value|Assertion|Overflow|ZeroDivision|FloatingPoint|LinAlg)Error\b)");
  static const RE2 kException(R"(\w(Error|Exception):)");
  if (RE2::PartialMatch(line, kBrokenCommand)) return FailureCause::kCommand;
  if (RE2::PartialMatch(line, kSomethingMissing)) {
    // A parameter may be what chose the module or the file.
    const std::string missing(Cut(line, "'").second);
    const bool names_a_value = std::ranges::any_of(parameters, [&](const auto& parameter) {
      const std::string value = RE2::QuoteMeta(spec::ValueText(parameter.value()));
      return RE2::PartialMatch(missing,
                               RE2(Format(R"((^|[^[:alnum:]]){}($|[^[:alnum:]]))", value)));
    });
    return names_a_value ? FailureCause::kUnknown : FailureCause::kCommand;
  }
  if (RE2::PartialMatch(line, kBadValues)) return FailureCause::kParameters;
  if (RE2::PartialMatch(line, kException) && !IsLaunchersError(line)) return FailureCause::kUnknown;
  return std::nullopt;
}

}  // namespace

FailureCause CauseInOutput(const Strings& last_lines, const spec::TrialParameters& parameters) {
  const size_t count =
      std::ranges::any_of(last_lines, IsLaunchersError) ? last_lines.size() : kLinesOfAnError;
  for (const std::string& line : last_lines | std::views::reverse | std::views::take(count)) {
    if (const std::optional<FailureCause> cause = CauseInLine(line, parameters)) return *cause;
  }
  return FailureCause::kUnknown;
}

FailureCause CauseOfFailure(const google::rpc::Status& error, const Strings& last_lines,
                            const spec::TrialParameters& parameters) {
  const auto code = static_cast<StatusCode>(error.code());
  const std::string_view summary = Cut(error.message(), "\n").first;
  if (code == StatusCode::kDeadlineExceeded || Contains(summary, "ran out of memory"))
    return FailureCause::kParameters;
  // A shell exits with 126 or 127 for a program that it cannot run or find.
  if (code == StatusCode::kFailedPrecondition || Contains(summary, "StartError") ||
      Contains(summary, "status of 126.") || Contains(summary, "status of 127."))
    return FailureCause::kCommand;
  if (!Contains(summary, "Termination reason: Error.")) return FailureCause::kUnknown;
  return CauseInOutput(last_lines, parameters);
}

}  // namespace shunter::tuning
