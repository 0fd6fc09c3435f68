#include "node/supervisor/usage_meter.h"

#include <fcntl.h>
#include <sys/times.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/process.h"
#include "node/supervisor/descendants.h"

namespace shunter::supervisor {
namespace {

constexpr int64_t kMebibyte = int64_t{1} << 20U;

// Of the children that this process has waited for.
int64_t TicksOfTheEnded() {
  tms used{};
  times(&used);
  return used.tms_cutime + used.tms_cstime;
}

}  // namespace

UsageMeter::UsageMeter(const ReplicaPlan* plan) : plan_(plan), last_ticks_(TicksOfTheEnded()) {}

void UsageMeter::Look() {
  Usage usage{.time = NowNanos()};
  int64_t ticks = TicksOfTheEnded();
  for (const pid_t process : Descendants()) {
    if (process == reporter_) continue;
    const ProcessFacts facts = FactsOf(process);
    ticks += facts.ticks;
    usage.memory_bytes += facts.resident_pages * getpagesize();
  }
  const int64_t milliseconds = std::max<int64_t>((usage.time - last_look_) / kMillisecond, 1);
  usage.cpu =
      std::max<int64_t>(ticks - last_ticks_, 0) * 1'000'000 / sysconf(_SC_CLK_TCK) / milliseconds;
  if (last_look_ == start_time_ && plan_->wants_gpus) StartGpuReports();
  AddGpus(usage);
  AppendUsage(UsageFileOf(plan_->log_file), usage).IgnoreError();
  last_ticks_ = ticks;
  last_look_ = usage.time;
  next_look_ = usage.time + std::clamp((usage.time - start_time_) / 100, kSecond, 10 * kSecond);
}

void UsageMeter::StartGpuReports() {
  Strings command = {"nvidia-smi", "--query-gpu=uuid,utilization.gpu,memory.used,memory.total",
                     "--format=csv,noheader,nounits", "--loop=2"};
  // Without the variable, as in a container, it sees only its own.
  if (const auto own = plan_->environment.find("CUDA_VISIBLE_DEVICES");
      own != plan_->environment.end()) {
    if (own->second.empty()) return;
    command.push_back("--id=" + own->second);
  }
  StatusOr<Pipe> pipe = MakePipe();
  if (!pipe.ok()) return;
  reporter_ = Spawn({.command = command,
                     .environment = plan_->environment,
                     .fds = {-1, pipe->write.Get(), -1}})
                  .value_or(0);
  reports_ = std::move(pipe->read);
  fcntl(reports_.Get(), F_SETFL, O_NONBLOCK);
}

void UsageMeter::AddGpus(Usage& usage) {
  if (!reports_.IsOpen()) return;
  std::array<char, 16384> buffer{};
  const ssize_t count = read(reports_.Get(), buffer.data(), buffer.size());
  if (count == 0) gpus_.clear();
  unread_.append(buffer.data(), std::max<ssize_t>(count, 0));
  Strings lines = Split(unread_, '\n');
  unread_ = lines.back().substr(0, buffer.size());
  lines.pop_back();
  for (const std::string& line : lines) {
    const Strings cells = Split(line, ',');
    if (cells.size() != 4) continue;
    const auto number = [&](size_t i) { return ParseInt(Trim(cells[i])).value_or(0); };
    gpus_[cells[0]] = {.gpu_percent = number(1),
                       .gpu_memory_bytes = number(2) * kMebibyte,
                       .gpu_size_bytes = number(3) * kMebibyte};
  }
  for (const auto& [id, gpu] : gpus_) {
    usage.gpu_percent += gpu.gpu_percent;
    usage.gpu_memory_bytes += gpu.gpu_memory_bytes;
    usage.gpu_size_bytes += gpu.gpu_size_bytes;
  }
  usage.gpu_percent /= std::max<int64_t>(std::ssize(gpus_), 1);
}

}  // namespace shunter::supervisor
