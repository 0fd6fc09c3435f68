#include "node/supervisor/reduction_watch.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/process.h"
#include "node/programs.h"
#include "node/supervisor/descendants.h"
#include "reduce/library/nccl_findings.h"

namespace shunter::supervisor {
namespace {

namespace finding = reduce::finding;

// Two machines can give their namespaces the same number.
std::string NetworkIdentity() {
  std::error_code unknown;
  const std::string network = std::filesystem::read_symlink("/proc/self/ns/net", unknown);
  const std::string boot = ReadFile("/proc/sys/kernel/random/boot_id").value_or("");
  return network.empty() || boot.empty() ? "" : Format("{} {}", Trim(boot), network);
}

// Entry points and launch scripts often replace the job's variables. "" if these are whole.
std::string WhyNcclMissesThePlugin(pid_t process) {
  StringMap variables;
  const std::string text = ReadFile(Format("/proc/{}/environ", process)).value_or("");
  if (text.empty()) return "";
  for (const std::string& variable : Split(text, '\0')) variables.emplace(Cut(variable, "="));
  if (const std::string name = Lookup(variables, "NCCL_NET_PLUGIN"); !Contains(name, "shunter"))
    return Format("Its NCCL_NET_PLUGIN was {}. Leave it as the job sets it.", Quoted(name));
  if (const std::string name = ToLower(Lookup(variables, "NCCL_NET"));
      !name.empty() && name != "shunter") {
    return "Its NCCL_NET names another network. Unset it.";
  }
  if (std::ranges::none_of(Split(Lookup(variables, "LD_LIBRARY_PATH"), ':'),
                           [&](const std::string& folder) {
                             return Exists(JoinPath(folder, node::kNcclPluginFile));
                           })) {
    return "Something replaced its LD_LIBRARY_PATH. Add to that variable instead of setting it.";
  }
  return "";
}

}  // namespace

std::string FindingsFileOf(std::string_view log_file) { return Format("{}.reduction", log_file); }

ReductionWatch::ReductionWatch(const StringMap* variables)
    : variables_(variables), file_(Lookup(*variables, finding::kFileVariable)) {
  if (file_.empty()) return;
  next_look_ = start_time_ + kSecond;
  Record(finding::kNetwork, NetworkIdentity());
  TryLoading();
}

// Less and less often, since most programs form their groups as they start.
void ReductionWatch::Look() {
  for (const pid_t process : Descendants()) LookAt(process);
  const Nanos now = NowNanos();
  next_look_ = saw_nccl_ ? kNever : now + std::clamp((now - start_time_) / 10, kSecond, kMinute);
}

void ReductionWatch::Record(std::string_view finding, std::string_view detail) const {
  const StatusOr<Fd> file = Open(file_, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK);
  if (file.ok()) WriteAll(file->Get(), Format("{} {}\n", finding, detail)).IgnoreError();
}

// NCCL keeps a failure to load quiet, and this program is static. So the image's own loader is made
// to try, by the name that NCCL looks for.
void ReductionWatch::TryLoading() const {
  const StatusOr<Captured> tried =
      Capture({.command = {"/bin/sh", "-c", ":"},
               .environment = StringMap{{"LD_PRELOAD", std::string(node::kNcclPluginFile)},
                                        {"LD_LIBRARY_PATH", Lookup(*variables_, "LD_LIBRARY_PATH")},
                                        {"LD_BIND_NOW", "1"}}});
  if (!tried.ok()) return;
  for (const std::string& line : Split(tried->output, '\n')) {
    if (Contains(line, node::kNcclPluginFile)) return Record(finding::kUnloadable, line);
  }
}

// PyTorch names the threads of its backends, such as pt_nccl_watchdg and pt_gloo_runloop. Its
// libraries tell nothing, since it loads them all.
void ReductionWatch::LookAt(pid_t process) {
  const std::string own_name = ReadFile(Format("/proc/{}/comm", process)).value_or("");
  for (const std::string& thread : PathsIn(Format("/proc/{}/task", process))) {
    const std::string name = ReadFile(thread + "/comm").value_or("");
    if (name == own_name) continue;
    if (Contains(name, "gloo") && !std::exchange(saw_gloo_, true)) Record(finding::kGlooRuns);
    if (Contains(ToLower(name), "nccl") && !std::exchange(saw_nccl_, true))
      Record(finding::kNcclRuns, WhyNcclMissesThePlugin(process));
  }
}

}  // namespace shunter::supervisor
