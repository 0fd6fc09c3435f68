#include "node/supervisor/memory_kills.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/file.h"
#include "node/supervisor/descendants.h"

namespace shunter::supervisor {
namespace {

constexpr Nanos kLookInterval = 10 * kSecond;
constexpr Nanos kLongestTimeToDie = kMinute;
constexpr std::string_view kGroups = "/sys/fs/cgroup";

// Each file has one name in cgroup v2, and another in v1.
std::string ReadEither(const std::string& group, std::string_view name, std::string_view old_name) {
  const StatusOr<std::string> text = ReadFile(Format("{}/{}", group, name));
  return text.ok() ? *text : ReadFile(Format("{}/{}", group, old_name)).value_or("");
}

std::string EventsOf(const std::string& group) {
  return ReadEither(group, "memory.events", "memory.oom_control");
}

std::string OwnGroup() {
  const std::string groups = "\n" + ReadFile("/proc/self/cgroup").value_or("");
  const bool is_v1 = Contains(groups, ":memory:");
  const std::string_view path = Cut(Cut(groups, is_v1 ? ":memory:" : "\n0::").second, "\n").first;
  // A container sees its own group at the top, whatever the path says.
  for (std::string group = Format("{}{}{}", kGroups, is_v1 ? "/memory" : "", path);
       group.starts_with(kGroups); group = ParentOf(group)) {
    if (!EventsOf(group).empty()) return group;
  }
  return "";
}

// Few users may read it. It sees kills in groups that the replica made for itself.
bool KernelLogTellsOfKill(Nanos since, int64_t peak_bytes) {
  const StatusOr<Fd> log = Open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
  std::array<char, 8192> buffer{};
  while (log.ok()) {
    const size_t size = ReadSome(log->Get(), buffer).value_or(0);
    if (size == 0) break;
    // "LEVEL,NUMBER,MICROSECONDS,FLAGS;TEXT".
    const std::string_view record(buffer.data(), size);
    const Nanos time = NumberAfter(Cut(record, ",").second, ",") * (kMillisecond / 1000);
    if (time >= since && TellsOfKill(record, peak_bytes)) return true;
  }
  return false;
}

}  // namespace

MemoryKills::MemoryKills(bool has_own_group)
    : has_own_group_(has_own_group),
      start_since_boot_(SteadyNanos()),
      group_(OwnGroup()),
      count_(KillsInGroup()),
      next_look_(NowNanos() + kLookInterval) {}

void MemoryKills::Look() {
  const int64_t count = KillsInGroup();
  if (count > count_) last_rise_ = NowNanos();
  count_ = count;
  next_look_ = NowNanos() + kLookInterval;
}

bool MemoryKills::Explains(int64_t peak_bytes) {
  Look();
  // The kernel kills the largest process, so a small one in a shared group was not the victim.
  if (NowNanos() - last_rise_ < kLongestTimeToDie && (has_own_group_ || peak_bytes >= Limit() / 8))
    return true;
  // The log's clock can be a little behind.
  return KernelLogTellsOfKill(
      std::max(start_since_boot_ - kSecond, SteadyNanos() - kLongestTimeToDie), peak_bytes);
}

int64_t MemoryKills::KillsInGroup() const {
  return NumberAfter(group_.empty() ? ReadFile("/proc/vmstat").value_or("") : EventsOf(group_),
                     "\noom_kill ");
}

int64_t MemoryKills::Limit() const {
  int64_t limit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (std::string group = group_; group.starts_with(kGroups); group = ParentOf(group)) {
    const std::string text = ReadEither(group, "memory.max", "memory.limit_in_bytes");
    limit = std::min(limit, ParseInt(Trim(text)).value_or(limit));
  }
  return limit;
}

// The record's process id is of no use, since a replica has ids of its own.
bool TellsOfKill(std::string_view record, int64_t peak_bytes) {
  if (!Contains(record, "Killed process")) return false;
  int64_t bytes = 0;
  for (const char* part : {"anon-rss:", "file-rss:", "shmem-rss:"})
    bytes += NumberAfter(record, part) * 1024;
  return std::abs(bytes - peak_bytes) <= peak_bytes / 20;
}

}  // namespace shunter::supervisor
