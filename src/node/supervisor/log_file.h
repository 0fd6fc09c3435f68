#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/file.h"
#include "base/status.h"

// A log file holds one record a line: 19 digits of time, a space, the stream's letter, a space,
// and the text as the program wrote it. Times rise strictly within a file.
namespace shunter::supervisor {

enum class LogStream : char {
  kStdout = 'o',
  kStderr = 'e',
  // An entry that came through Cloud Logging's API, which only the service writes and reads.
  kEntry = 'L',
  // What shunter itself says about the job.
  kInfo = 'I',
  // What an engine is doing about a job that has not started, which `run` shows.
  kProgress = 'P',
  kWarning = 'W',
  kError = 'E',
};

// Longer lines are split, not cut. It is Cloud Logging's limit on an entry.
inline constexpr size_t kLongestLogLine = size_t{256} << 10U;

struct LogRecord {
  Nanos time = 0;
  LogStream stream = LogStream::kStdout;
  std::string_view text;
};

// Beside a replica's log, it repeats the records that tell of restarts, so that finding them takes
// no search.
inline std::string RestartsFileOf(std::string_view log_file) {
  return Format("{}.restarts", log_file.substr(0, log_file.rfind('.')));
}

// `line` is without its newline.
std::optional<LogRecord> ParseLogRecord(std::string_view line);

// Replaces them wherever `text` holds them. Longer ones must come first.
void MaskSecrets(const Strings& secrets, std::string& text);

// The same for records that must keep their size, the last of which may be unfinished.
void OverwriteSecrets(const Strings& secrets, std::string& records);

// Leaves a secret that a running job is about to be given where its logs' writers look for them.
Status AddMask(const std::string& masks_folder, std::string_view secret);
// `secrets` and those in the folder, as MaskSecrets() takes them. A log holds one line at a time,
// so the lines of a secret count by themselves too.
Strings WithMasksIn(const std::string& masks_folder, Strings secrets);

// A file has one writer at a time.
class LogWriter {
 public:
  // Continues an existing file, even one whose last record was cut short.
  static StatusOr<LogWriter> Open(const std::string& path);

  // Replaces these wherever a later record holds them, and those that LookForMasks() finds in
  // `masks_folder`.
  void Mask(Strings secrets, std::string masks_folder = "");
  void LookForMasks();
  // Whether more text could make the end of `line` a secret.
  bool EndsInPartOfSecret(std::string_view line) const;

  // Buffers a record. `line` holds no newline.
  void Add(LogStream stream, std::string_view line);
  // On failure, such as a full disk, the records are dropped and a later one says how many.
  Status Flush();
  // Writes a record for each line of `text`.
  Status Write(LogStream stream, std::string_view text);

 private:
  Fd file_;
  Strings secrets_;
  std::string masks_folder_;
  size_t masks_seen_ = 0;
  std::string pending_;
  int64_t pending_records_ = 0;
  int64_t dropped_records_ = 0;
  int64_t size_ = 0;
  Nanos last_time_ = 0;
};

// Cuts one of a program's output streams into records. A carriage return ends a line too, so that
// progress bars show as they move.
class LineSplitter {
 public:
  LineSplitter(LogStream stream, LogWriter* log) : stream_(stream), log_(log) {}

  void Feed(std::string_view bytes);
  // Emits a last line that has no newline.
  void Finish();

  // A progress bar is drawn after a carriage return, and ended only by its next update. At this
  // time, if no more has come, call EmitBar() to log it as it stands. A bar that then goes on is
  // logged again, whole.
  Nanos BarDue() const { return bar_due_; }
  void EmitBar();

 private:
  void Emit();

  LogStream stream_;
  LogWriter* log_;
  std::string line_;
  bool ended_by_return_ = false;
  bool began_with_return_ = false;
  // How much of the line EmitBar() has logged.
  size_t emitted_ = 0;
  size_t bytes_fed_ = 0;
  Nanos bar_due_ = kNever;
};

}  // namespace shunter::supervisor
