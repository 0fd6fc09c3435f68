#include "services/logs/severity.h"

#include "base/json.h"

namespace shunter::logs {

namespace type = google::logging::type;
using supervisor::LogStream;

std::optional<Severity> NamedSeverity(std::string_view text) {
  if (!text.starts_with('{') || !Contains(text, "severity")) return std::nullopt;
  const std::string name = JsonString(ParseJsonObject(text).value_or(Json()), "severity");
  Severity severity{};
  return type::LogSeverity_Parse(ToUpper(name), &severity) ? std::optional(severity) : std::nullopt;
}

Severity SeverityOf(const supervisor::LogRecord& record) {
  if (const std::optional<Severity> named = NamedSeverity(record.text)) return *named;
  if (record.stream == LogStream::kStderr || record.stream == LogStream::kError) return type::ERROR;
  return record.stream == LogStream::kWarning ? type::WARNING : type::INFO;
}

}  // namespace shunter::logs
