#include "node/supervisor/metric_history.h"

#include <fcntl.h>

#include <ranges>

#include "base/file.h"
#include "base/json.h"

namespace shunter::supervisor {
namespace {

constexpr Nanos kPause = 50 * kMillisecond;
// A longer file is one that its program only appends to, which loses nothing.
constexpr size_t kLargestFile = size_t{256} << 10U;

}  // namespace

MetricHistory::MetricHistory(const StringMap& variables)
    : file_(Lookup(variables, kMetricFileVariable)), next_look_(file_.empty() ? kNever : 0) {}

void MetricHistory::Look() {
  if (file_.empty()) return;
  next_look_ = NowNanos() + kPause;
  // A pipe in the file's place must not hold the supervisor up.
  const StatusOr<Fd> file = Open(file_, O_RDONLY | O_NONBLOCK);
  if (!file.ok() || FileSize(file->Get()).value_or(0) > int64_t{kLargestFile}) return;
  Strings lines = Split(ReadAt(file->Get(), 0, kLargestFile).value_or(""), '\n');
  // What follows the last line break is still being written.
  lines.pop_back();

  std::string fresh;
  double newest = last_timestamp_;
  for (const std::string& line : lines | std::views::reverse) {
    const Json timestamp = JsonField(ParseJsonObject(line).value_or(Json()), "timestamp");
    if (!timestamp.is_number() || timestamp <= last_timestamp_) break;
    newest = std::max(newest, timestamp.get<double>());
    fresh.insert(0, line + "\n");
  }
  if (fresh.empty()) return;
  const StatusOr<Fd> history = Open(HistoryOf(file_), O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK);
  if (history.ok() && WriteAll(history->Get(), fresh).ok()) last_timestamp_ = newest;
}

}  // namespace shunter::supervisor
