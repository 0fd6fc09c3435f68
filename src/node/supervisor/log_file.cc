#include "node/supervisor/log_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/short_path.h"

namespace shunter::supervisor {
namespace {

constexpr size_t kTimeDigits = 19;
// Shorter text is in too many lines by chance.
constexpr size_t kShortestSecret = 4;
constexpr size_t kHeaderSize = kTimeDigits + 3;
constexpr Nanos kBarPause = 100 * kMillisecond;
constexpr size_t kLongestBar = 4096;
// Output that stops at a multiple of this was cut by a full buffer, perhaps inside a number.
constexpr size_t kBufferUnit = 1024;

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

void OverwriteSecrets(const Strings& secrets, std::string& records) {
  for (const std::string& secret : secrets) {
    if (secret.size() < kShortestSecret || Contains(secret, "\n")) continue;
    for (size_t at = records.find(secret); at != std::string::npos;
         at = records.find(secret, at + 1)) {
      const size_t record = records.rfind('\n', at) + 1;
      if (at - record >= kHeaderSize) records.replace(at, secret.size(), secret.size(), '*');
    }
  }
}

Status AddMask(const std::string& masks_folder, std::string_view secret) {
  const std::string path = JoinPath(masks_folder, Sha256(secret));
  if (Exists(path)) return OkStatus();
  // An attempt of an earlier version has none.
  if (mkdir(ShortPath(masks_folder).Get(), 0700) != 0 && errno != EEXIST)
    return SystemError("Cannot make {}", masks_folder);
  // Written beside the folder, so that each name in it stands for a whole secret.
  const std::string draft = Format("{}.{}", masks_folder, RandomHex(8));
  RETURN_IF_ERROR(WriteFile(draft, secret));
  if (rename(ShortPath(draft).Get(), ShortPath(path).Get()) == 0) return OkStatus();
  return SystemError("Cannot make {}", path);
}

Strings WithMasksIn(const std::string& masks_folder, Strings secrets) {
  // A shorter one, such as a closing brace, is in too many lines by chance.
  constexpr size_t kShortestLine = 8;
  for (const std::string& path : PathsIn(masks_folder))
    secrets.emplace_back(Trim(ReadFile(path, kLongestLogLine).value_or("")));
  for (const std::string& secret : Strings(secrets)) {
    for (const std::string& line : Split(ReplaceAll(secret, "\r", "\n"), '\n')) {
      if (Trim(line).size() >= kShortestLine) secrets.emplace_back(Trim(line));
    }
  }
  std::ranges::sort(secrets);
  secrets.erase(std::ranges::unique(secrets).begin(), secrets.end());
  std::ranges::stable_sort(secrets, std::greater(), &std::string::size);
  return secrets;
}

void LogWriter::Mask(Strings secrets, std::string masks_folder) {
  masks_folder_ = std::move(masks_folder);
  secrets_ = WithMasksIn(masks_folder_, std::move(secrets));
}

void LogWriter::LookForMasks() {
  const size_t count = PathsIn(masks_folder_).size();
  if (std::exchange(masks_seen_, count) != count)
    secrets_ = WithMasksIn(masks_folder_, std::move(secrets_));
}

bool LogWriter::EndsInPartOfSecret(std::string_view line) const {
  return std::ranges::any_of(secrets_, [&](std::string_view secret) {
    for (size_t size = 1; size < secret.size() && size <= line.size(); ++size) {
      if (line.ends_with(secret.substr(0, size))) return true;
    }
    return false;
  });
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
  bytes_fed_ += bytes.size();
  bar_due_ = kNever;
  while (!bytes.empty()) {
    const auto* const end =
        std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; });
    line_.append(bytes.begin(), end);
    while (line_.size() > kLongestLogLine) {
      const size_t size = WholeCharacters(line_, kLongestLogLine);
      log_->Add(stream_, std::string_view(line_).substr(0, size));
      line_.erase(0, size);
      emitted_ = 0;
    }
    if (end == bytes.end()) break;

    if (!line_.empty()) {
      Emit();
      ended_by_return_ = *end == '\r';
    } else if (*end == '\n' && !std::exchange(ended_by_return_, false)) {
      Emit();
    }
    began_with_return_ = *end == '\r';
    bytes = {end + 1, bytes.end()};
  }
  const bool is_bar = began_with_return_ && line_.size() > emitted_ && line_.size() <= kLongestBar;
  if (is_bar && bytes_fed_ % kBufferUnit != 0) bar_due_ = NowNanos() + kBarPause;
}

void LineSplitter::Finish() {
  if (!line_.empty()) Emit();
}

void LineSplitter::EmitBar() {
  if (std::exchange(bar_due_, kNever) == kNever || log_->EndsInPartOfSecret(line_)) return;
  log_->Add(stream_, line_);
  emitted_ = line_.size();
}

void LineSplitter::Emit() {
  const size_t emitted = std::exchange(emitted_, 0);
  // Keras erases its bar with backspaces before it draws the next, which adds nothing to it.
  if (emitted == 0 || line_.find_first_not_of('\b', emitted) != std::string::npos)
    log_->Add(stream_, line_);
  line_.clear();
}

}  // namespace shunter::supervisor
