#pragma once

#include <optional>
#include <string_view>

#include "google/logging/type/log_severity.pb.h"
#include "node/supervisor/log_file.h"

namespace shunter::logs {

using Severity = google::logging::type::LogSeverity;

// A line of JSON may name its own.
std::optional<Severity> NamedSeverity(std::string_view text);
// That, or else the stream's. As on Vertex, all of standard error is ERROR.
Severity SeverityOf(const supervisor::LogRecord& record);

}  // namespace shunter::logs
