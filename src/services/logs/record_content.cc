#include "services/logs/record_content.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "api/resource/fields.h"
#include "base/encoding.h"
#include "base/json.h"
#include "services/logs/plain_text.h"

namespace shunter::logs {
namespace {

namespace type = google::logging::type;
using supervisor::LogStream;

// The keys that Google's logging agents move out of a line, and the fields that they become.
constexpr auto kSpecialKeys = std::to_array<std::pair<const char*, const char*>>(
    {{"logging.googleapis.com/labels", "labels"},
     {"logging.googleapis.com/operation", "operation"},
     {"logging.googleapis.com/sourceLocation", "sourceLocation"},
     {"logging.googleapis.com/spanId", "spanId"},
     {"logging.googleapis.com/trace", "trace"},
     {"logging.googleapis.com/trace_sampled", "traceSampled"},
     {"httpRequest", "httpRequest"}});

bool MayBeWholeEntry(std::string_view text) {
  return text.starts_with('{') && Contains(text, "\"logging.googleapis.com/");
}

// Python prints a loss that has diverged as a bare NaN or Infinity, which JSON lacks.
std::string WithOddNumbersQuoted(std::string_view text) {
  static const RE2 kUpToOne(R"(((?:[^"]|"(?:[^"\\]|\\.)*")*?)(NaN|-?Infinity))", RE2::Latin1);
  re2::StringPiece rest(text);
  std::string quoted;
  for (std::string before, number; RE2::Consume(&rest, kUpToOne, &before, &number);)
    quoted += Format(R"({}"{}")", before, number);
  return quoted.append(rest.data(), rest.size());
}

// Null unless it is a JSON object.
Json ParseLine(std::string_view text) {
  if (!text.starts_with('{')) return {};
  StatusOr<Json> line = ParseJsonObject(text);
  if (!line.ok() && MayBeWholeEntry(text)) line = ParseJsonObject(WithOddNumbersQuoted(text));
  return std::move(line).value_or(Json());
}

// Removes the key if it names a severity.
Severity TakeSeverity(const supervisor::LogRecord& record, Json& line) {
  if (Severity named{}; type::LogSeverity_Parse(ToUpper(JsonString(line, "severity")), &named)) {
    line.erase("severity");
    return named;
  }
  // A level of the program's own is no error, although Python's handler prints to standard error.
  if (line.contains("severity") && MayBeWholeEntry(record.text)) return type::DEFAULT;
  const LogStream stream = record.stream;
  if (stream == LogStream::kStderr || stream == LogStream::kError) return type::ERROR;
  return stream == LogStream::kWarning ? type::WARNING : type::INFO;
}

// Returns them as an entry's fields.
Json TakeSpecialKeys(Json& line) {
  Json fields = Json::object();
  for (const auto& [key, field] : kSpecialKeys) {
    const auto found = line.find(key);
    if (found == line.end()) continue;
    if (!found->empty()) fields[field] = std::move(*found);
    line.erase(found);
  }
  // Python's handler prints labels of any type.
  if (const auto labels = fields.find("labels"); labels != fields.end() && labels->is_object()) {
    for (Json& value : *labels) value = value.is_string() ? value : Json(DumpJson(value));
  }
  return fields;
}

bool IsNestedWithin(const Json& value, int depth) {
  return value.is_primitive() || (depth > 0 && std::ranges::all_of(value, [&](const Json& inner) {
                                    return IsNestedWithin(inner, depth - 1);
                                  }));
}

// False if its special keys do not hold what their fields need.
bool ReadWholeEntry(Json line, LogEntry& entry) {
  Json fields = TakeSpecialKeys(line);
  if (line.size() == 1 && JsonField(line, "message").is_string()) {
    fields["textPayload"] = std::move(line["message"]);
  } else {
    fields["jsonPayload"] = std::move(line);
  }
  return resource::FromJson(DumpJson(fields), entry, resource::UnknownFields::kIgnore).ok();
}

void SetPayload(Json payload, LoggedMessage& message) {
  const bool has_message = JsonField(payload, "message").is_string();
  message.text = JsonString(payload, "message");
  if (has_message) payload.erase("message");
  if (payload.empty()) return;
  if (has_message) message.text += ' ';
  message.fields_start = message.text.size();
  message.text += DumpJson(payload);
}

std::string ReadableLine(std::string_view line) {
  const bool has_escapes = line.starts_with('{') && Contains(line, "\\") &&
                           (Json::accept(line) || Json::accept(WithOddNumbersQuoted(line)));
  return has_escapes ? PlainText(WithoutEscapes(line)) : PlainText(line);
}

LoggedMessage MadeReadable(const LoggedMessage& message) {
  const size_t start = std::min(message.fields_start, message.text.size());
  const std::string text =
      message.text.substr(0, start) + WithoutEscapes(std::string_view(message.text).substr(start));
  return {.severity = message.severity, .text = PlainText(text)};
}

LoggedMessage MessageOfEntry(const LogEntry& entry) {
  // Python passes a level of the user's own through as a number.
  const int level = std::clamp<int>(entry.severity(), 0, type::EMERGENCY) / 100 * 100;
  LoggedMessage message{.severity = static_cast<Severity>(level), .text = entry.text_payload()};
  google::protobuf::Struct payload = entry.json_payload();
  if (entry.has_json_payload() || entry.proto_payload().UnpackTo(&payload))
    SetPayload(ParseJsonObject(resource::ToJson(payload)).value_or(Json()), message);
  return message;
}

}  // namespace

std::string EncodeEntry(const LogEntry& entry) { return Base64Encode(entry.SerializeAsString()); }

bool DecodeEntry(std::string_view text, LogEntry& entry) {
  const std::optional<std::string> bytes = Base64Decode(text);
  return bytes && entry.ParseFromString(*bytes) && entry.has_receive_timestamp();
}

void ReadLine(const supervisor::LogRecord& record, LogEntry& entry) {
  Json line = ParseLine(record.text);
  const Severity severity = TakeSeverity(record, line);
  const bool is_structured = line.is_object() && IsNestedWithin(line, kDeepestPayload) &&
                             ((MayBeWholeEntry(record.text) && ReadWholeEntry(line, entry)) ||
                              resource::FromJson(DumpJson(line), *entry.mutable_json_payload(),
                                                 resource::UnknownFields::kRefuse)
                                  .ok());
  if (!is_structured) entry.set_text_payload(ToUtf8(record.text));
  entry.set_severity(severity);
}

Severity SeverityOf(const supervisor::LogRecord& record) {
  if (const std::optional<LoggedMessage> message = MessageIn(record)) return message->severity;
  Json line = Contains(record.text, "severity") ? ParseLine(record.text) : Json();
  return TakeSeverity(record, line);
}

std::string LoggedMessage::WithSeverity() const {
  return severity == type::DEFAULT ? text
                                   : Format("{}: {}", type::LogSeverity_Name(severity), text);
}

std::optional<LoggedMessage> MessageIn(const supervisor::LogRecord& record) {
  LoggedMessage message;
  if (record.stream == LogStream::kEntry) {
    LogEntry entry;
    message = DecodeEntry(record.text, entry)
                  ? MessageOfEntry(entry)
                  : LoggedMessage{.text = "(an entry that was cut short)"};
  } else {
    if (!MayBeWholeEntry(record.text)) return std::nullopt;
    Json line = ParseLine(record.text);
    if (line.is_null()) return std::nullopt;
    message.severity = TakeSeverity(record, line);
    TakeSpecialKeys(line);
    SetPayload(std::move(line), message);
  }
  if (message.text.ends_with('\n')) message.text.pop_back();
  return message;
}

std::string ReadableText(const supervisor::LogRecord& record) {
  const std::optional<LoggedMessage> message = MessageIn(record);
  return message ? MadeReadable(*message).text : ReadableLine(record.text);
}

std::string ShownText(const supervisor::LogRecord& record) {
  const std::optional<LoggedMessage> message = MessageIn(record);
  return message ? MadeReadable(*message).WithSeverity() : ReadableLine(record.text);
}

}  // namespace shunter::logs
