#pragma once

#include <optional>
#include <string>

#include "google/logging/v2/log_entry.pb.h"
#include "node/supervisor/log_file.h"

// What a log file's record says. It is one of three things: a line of text or JSON; a line of JSON
// with the `logging.googleapis.com/` keys by which Google's libraries print a whole entry; or an
// entry that came through the API.
namespace shunter::logs {

using google::logging::v2::LogEntry;
using Severity = google::logging::type::LogSeverity;

// JSON that is nested deeper could not be sent over REST.
inline constexpr int kDeepestPayload = 30;

// The text of a record of LogStream::kEntry, and back. False for one that a crash cut short.
std::string EncodeEntry(const LogEntry& entry);
bool DecodeEntry(std::string_view text, LogEntry& entry);

// For any other record: sets the severity, the payload, and whatever else the line has of its own.
void ReadLine(const supervisor::LogRecord& record, LogEntry& entry);

// The one that it names, or else its stream's. As on Vertex, all of standard error is ERROR.
Severity SeverityOf(const supervisor::LogRecord& record);

// A whole entry, as a person or a pattern should see it.
struct LoggedMessage {
  Severity severity = Severity::DEFAULT;
  // The message, and then any other fields as JSON. It may have several lines.
  std::string text;
  // Where in the text those fields begin.
  size_t fields_start = std::string::npos;

  // As in "WARNING: text".
  std::string WithSeverity() const;
};

// Nothing for a record that is not a whole entry, whose text is shown as it is.
std::optional<LoggedMessage> MessageIn(const supervisor::LogRecord& record);
// Any record as people are shown it and search it: as PlainText(), and JSON without its escapes.
std::string ReadableText(const supervisor::LogRecord& record);
// That after a whole entry's severity, for places that have no other way to show it.
std::string ShownText(const supervisor::LogRecord& record);

}  // namespace shunter::logs
