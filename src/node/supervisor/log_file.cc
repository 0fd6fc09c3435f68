#include "node/supervisor/log_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace shunter::supervisor {
namespace {

constexpr size_t kTimeDigits = 19;
// Shorter text is in too many lines by chance.
constexpr size_t kShortestSecret = 4;
constexpr size_t kHeaderSize = kTimeDigits + 3;

// The longest start of `text` within `limit` bytes that does not end inside a character.
size_t WholeCharacters(std::string_view text, size_t limit) {
  size_t size = limit;
  while (size + 3 > limit && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80) --size;
  return size;
}

}  // namespace

std::optional<LogRecord> ParseLogRecord(std::string_view line) {
  if (line.size() < kHeaderSize || line[kTimeDigits] != ' ') return std::nullopt;
  const std::optional<int64_t> time = ParseInt(line.substr(0, kTimeDigits));
  if (!time) return std::nullopt;
  return LogRecord{.time = *time,
                   .stream = static_cast<LogStream>(line[kTimeDigits + 1]),
                   .text = line.substr(kHeaderSize)};
}

void MaskSecrets(const Strings& secrets, std::string& text) {
  for (const std::string& secret : secrets) {
    if (secret.size() >= kShortestSecret && Contains(text, secret))
      text = ReplaceAll(text, secret, "****");
  }
}

StatusOr<LogWriter> LogWriter::Open(const std::string& path) {
  LogWriter log;
  ASSIGN_OR_RETURN(log.file_, shunter::Open(path, O_RDWR | O_CREAT | O_APPEND));
  ASSIGN_OR_RETURN(log.size_, FileSize(log.file_.Get()));
  if (log.size_ == 0) return log;

  const int64_t length = std::min<int64_t>(log.size_, kHeaderSize + kLongestLogLine + 1);
  ASSIGN_OR_RETURN(const std::string tail, ReadAt(log.file_.Get(), log.size_ - length, length));
  for (const std::string& line : Split(tail, '\n')) {
    if (const auto record = ParseLogRecord(line)) log.last_time_ = record->time;
  }
  if (!tail.ends_with('\n')) log.pending_ = "\n";
  return log;
}

void LogWriter::Add(LogStream stream, std::string_view line) {
  std::string masked;
  if (!secrets_.empty()) {
    masked = line;
    MaskSecrets(secrets_, masked);
    line = masked;
  }
  // Odd times always print with nine decimals in JSON. gcloud compares them as strings.
  last_time_ = std::max(NowNanos(), last_time_ + 1) | 1;
  const std::string digits = std::to_string(last_time_);
  pending_.append(kTimeDigits - digits.size(), '0').append(digits);
  pending_.append({' ', static_cast<char>(stream), ' '}).append(line).push_back('\n');
  ++pending_records_;
}

Status LogWriter::Flush() {
  if (pending_records_ == 0) return OkStatus();
  const int64_t records = pending_records_;
  if (dropped_records_ > 0) {
    Add(LogStream::kWarning, Format("{} could not be written to the log. Is the disk full?",
                                    Counted(dropped_records_, "line")));
  }
  Status status = WriteAll(file_.Get(), pending_);
  if (status.ok()) {
    size_ += static_cast<int64_t>(pending_.size());
    dropped_records_ = 0;
  } else {
    dropped_records_ += records;
    if (ftruncate(file_.Get(), size_) != 0) status.Update(SystemError("Cannot mend the log"));
  }
  pending_.clear();
  pending_records_ = 0;
  return status;
}

Status LogWriter::Write(LogStream stream, std::string_view text) {
  LineSplitter lines(stream, this);
  lines.Feed(text);
  lines.Finish();
  return Flush();
}

void LineSplitter::Feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto* const end =
        std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; });
    line_.append(bytes.begin(), end);
    while (line_.size() > kLongestLogLine) {
      const size_t size = WholeCharacters(line_, kLongestLogLine);
      log_->Add(stream_, std::string_view(line_).substr(0, size));
      line_.erase(0, size);
    }
    if (end == bytes.end()) return;

    if (!line_.empty()) {
      Emit();
      ended_by_return_ = *end == '\r';
    } else if (*end == '\n' && !std::exchange(ended_by_return_, false)) {
      Emit();
    }
    bytes = {end + 1, bytes.end()};
  }
}

void LineSplitter::Finish() {
  if (!line_.empty()) Emit();
}

void LineSplitter::Emit() {
  log_->Add(stream_, line_);
  line_.clear();
}

}  // namespace shunter::supervisor
