#include "node/supervisor/activity.h"

#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/file.h"
#include "node/supervisor/descendants.h"

namespace shunter::supervisor {
namespace {

// As their links in /proc/PID/fd read.
std::set<std::string> SocketsWithUnsentBytes() {
  std::set<std::string> sockets;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    for (const std::string& line : Split(ReadFile(table).value_or(""), '\n')) {
      Strings fields = Split(line, ' ');
      std::erase(fields, "");
      constexpr size_t kState = 3;
      constexpr size_t kQueues = 4;
      constexpr size_t kInode = 9;
      if (fields.size() > kInode && fields[kState] == "01" &&
          !fields[kQueues].starts_with("00000000:"))
        sockets.insert(Format("socket:[{}]", fields[kInode]));
    }
  }
  return sockets;
}

bool HasAnyOpen(pid_t process, const std::set<std::string>& files) {
  if (files.empty()) return false;
  const std::string folder = Format("/proc/{}/fd/", process);
  for (const std::string& name : ListFolder(folder).value_or(Strings())) {
    std::error_code closed;
    if (files.contains(std::filesystem::read_symlink(folder + name, closed))) return true;
  }
  return false;
}

}  // namespace

bool ActivityMeter::WasBusy() {
  const std::set<std::string> sending = SocketsWithUnsentBytes();
  Totals now{.time = NowNanos()};
  bool waits_for_output = false;
  for (const pid_t process : Descendants()) {
    const ProcessFacts facts = FactsOf(process);
    const std::string io = ReadFile(Format("/proc/{}/io", process)).value_or("");
    now.ticks += facts.ticks;
    now.bytes_read += NumberAfter(io, "rchar: ");
    now.bytes_written += NumberAfter(io, "wchar: ");
    now.writes += NumberAfter(io, "syscw: ");
    waits_for_output = waits_for_output || facts.waits_for_disk || HasAnyOpen(process, sending);
  }
  const Totals last = std::exchange(last_, now);

  // A shell that polls ten times a second stays below both.
  const Nanos computed = (now.ticks - last.ticks) * (kSecond / sysconf(_SC_CLK_TCK));
  const bool computes = computed * 20 > now.time - last.time;
  const bool reads = now.bytes_read - last.bytes_read > int64_t{1} << 20U;
  // Idle servers such as gRPC's wake their own threads by writing eight bytes at a time.
  const bool writes = now.bytes_written - last.bytes_written != 8 * (now.writes - last.writes);
  return last.time == 0 || computes || reads || writes || waits_for_output;
}

}  // namespace shunter::supervisor
