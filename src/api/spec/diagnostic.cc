#include "api/spec/diagnostic.h"

#include <algorithm>

namespace shunter::spec {

Site Site::Field(std::string_view name) const {
  return {diagnostics_, path_.empty() ? std::string(name) : Format("{}.{}", path_, name)};
}

std::string Site::Name() const {
  std::string_view name = path_;
  ConsumePrefix(name, "jobSpec.");
  ConsumePrefix(name, "nasJobSpec.multiTrialAlgorithmSpec.");
  return name.empty() ? "the file" : std::string(name);
}

void Site::Add(Severity severity, std::string_view text) const {
  // A large spec can have millions of mistakes. One error is still kept among the rest.
  constexpr size_t kMaxDiagnostics = 10'000;
  if (diagnostics_->size() >= kMaxDiagnostics &&
      (severity != Severity::kError || diagnostics_->back().severity == Severity::kError)) {
    return;
  }
  diagnostics_->push_back(
      {.severity = severity, .path = path_, .message = Format("{} {}", Name(), text)});
}

Diagnostic Restated(Diagnostic diagnostic, const Origins& origins) {
  for (std::string_view part = diagnostic.path; !part.empty(); part = ParentPath(part)) {
    const auto origin = origins.find(part);
    if (origin == origins.end()) continue;
    const std::string name = Site(nullptr, diagnostic.path).Name();
    diagnostic.path.replace(0, part.size(), origin->second);
    if (diagnostic.message.starts_with(name))
      diagnostic.message.replace(0, name.size(), diagnostic.path);
    break;
  }
  return diagnostic;
}

bool HasErrors(const Diagnostics& diagnostics) {
  return std::ranges::count(diagnostics, Severity::kError, &Diagnostic::severity) > 0;
}

bool IsWithin(std::string_view path, std::string_view ancestor) {
  if (ancestor.empty()) return true;
  return ConsumePrefix(path, ancestor) && (path.empty() || path[0] == '.' || path[0] == '[');
}

std::string_view ParentPath(std::string_view path) {
  const size_t last = path.find_last_of(".[");
  return path.substr(0, last == std::string_view::npos ? 0 : last);
}

std::string_view SeverityName(Severity severity) {
  if (severity == Severity::kError) return "error";
  return severity == Severity::kWarning ? "warning" : "notice";
}

std::string Describe(const Diagnostic& diagnostic, std::string_view file) {
  const std::string line = diagnostic.line > 0 ? Format(":{}", diagnostic.line) : "";
  return Format("{}{}: {}: {}", file, line, SeverityName(diagnostic.severity), diagnostic.message);
}

}  // namespace shunter::spec
