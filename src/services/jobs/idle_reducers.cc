#include "services/jobs/idle_reducers.h"

#include <fcntl.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "api/resource/fields.h"
#include "api/spec/check_reducers.h"
#include "base/file.h"
#include "node/gang.h"
#include "node/supervisor/reduction_watch.h"
#include "reduce/library/nccl_findings.h"
#include "reduce/serve.h"
#include "services/jobs/roster.h"
#include "services/logs/job_logs.h"

namespace shunter::jobs {
namespace {

namespace finding = reduce::finding;

// What the workers and the reducers of one attempt have left.
struct ReductionEvidence {
  // Each finding with a detail, from the first worker that has one.
  StringMap findings;
  bool has_one_network = false;
  bool reducers_met_a_group = false;

  bool Has(std::string_view name) const { return findings.contains(name); }
  std::string DetailOf(std::string_view name) const { return Lookup(findings, name); }
};

constexpr std::string_view kWhyBypassed =
    "NCCL gives no CollNet to a communicator that is split from another, so do not pass device_id "
    "to PyTorch's init_process_group. NCCL_ALGO, or a type such as float8, can rule it out too.";

StringMap ReadFindings(const std::string& log_file) {
  constexpr size_t kLargestFile = size_t{64} << 10U;
  constexpr size_t kLongestDetail = 400;
  StringMap findings;
  // The replica wrote it, and could have made it a link or a pipe.
  const StatusOr<Fd> file =
      Open(supervisor::FindingsFileOf(log_file), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!file.ok()) return findings;
  for (const std::string& line : Split(ReadAt(file->Get(), 0, kLargestFile).value_or(""), '\n')) {
    const auto [name, detail] = Cut(line, " ");
    findings.emplace(name, ToUtf8(detail.substr(0, kLongestDetail)));
  }
  return findings;
}

// False too if the log cannot tell: a reducer that was killed has lost its totals.
bool WasIdle(const std::string& log_file, ReductionEvidence& evidence) {
  constexpr size_t kMaxLines = 10'000;
  static const RE2 kTotals(R"(Served (\d+) groups?, (\d+) bytes?\.)");
  const Strings lines = logs::LastOutput(log_file, kMaxLines, 200 * kMaxLines);
  // A short job can end before its reducers listen.
  if (lines.empty()) return true;
  const auto starts = std::ranges::count_if(
      lines, [](const std::string& line) { return line.starts_with("Reducing on "); });
  uint64_t groups = 0;
  uint64_t bytes = 0;
  const bool has_totals = std::ranges::any_of(lines, [&](const std::string& line) {
    return RE2::FullMatch(line, kTotals, &groups, &bytes);
  });
  evidence.reducers_met_a_group |= groups > 0;
  return starts == 1 && has_totals && bytes == 0;
}

bool NamesOtherReducers(const vertex::CustomJobSpec& spec) {
  return std::ranges::any_of(spec::EnvOf(spec.worker_pool_specs(0)), [](const auto& variable) {
    return variable.name() == reduce::kReducersVariable;
  });
}

std::string CauseWithinNccl(const ReductionEvidence& seen) {
  if (seen.Has(finding::kRdma)) {
    return Format(
        "NCCL used RDMA over {} instead, which is faster. Run without reducers, or set "
        "NCCL_NET=shunter to use them over TCP.",
        seen.DetailOf(finding::kRdma));
  }
  if (seen.Has(finding::kCannotStart))
    return "NCCL went on without the plugin, which failed: " + seen.DetailOf(finding::kCannotStart);
  if (seen.Has(finding::kCollNetOff))
    return "NCCL opened the plugin, but NCCL_COLLNET_ENABLE was not 1. Leave it as the job sets "
           "it.";
  if (seen.Has(finding::kOneNode) && !seen.Has(finding::kSeveralNodes)) {
    return "Each of NCCL's communicators lay within one machine. Reducers help only between "
           "machines, so run without them.";
  }
  if (!seen.Has(finding::kJoined)) {
    return "NCCL opened the plugin, but did not set up CollNet, which takes two or more machines "
           "with at most 8 GPUs each. NCCL_DEBUG=INFO shows its reason.";
  }
  if (seen.Has(finding::kBypassed))
    return Format("NCCL opened the plugin, but all-reduced without it. {}", kWhyBypassed);
  if (seen.Has(finding::kSeveralNodes)) {
    return "NCCL made no all-reduce between machines. Reducers cannot shorten all-gather and "
           "reduce-scatter, so shard within each machine or run without them.";
  }
  return "NCCL opened the plugin, and chose another algorithm. The plugin's tuner prevents that, "
         "and needs NCCL 2.22 or later and no other tuner.";
}

std::string CauseOfIdleness(const vertex::CustomJobSpec& spec, const ReductionEvidence& seen) {
  if (seen.has_one_network) {
    return "All ranks ran on one machine, in one network namespace, where they sum through shared "
           "memory. Reducers help only between machines.";
  }
  if (NamesOtherReducers(spec))
    return Format("Its env sets {}. Leave that to the job.", reduce::kReducersVariable);
  if (seen.Has(finding::kUnloadable)) {
    return Format(
        "shunter's library cannot be loaded there. Use an image with glibc 2.28 or later. The "
        "loader said: {}",
        seen.DetailOf(finding::kUnloadable));
  }
  if (seen.Has(finding::kOpened)) return CauseWithinNccl(seen);
  if (seen.reducers_met_a_group) {
    return "The ranks reached them, but made no all-reduce or broadcast between machines. "
           "All-gather and reduce-scatter go from worker to worker, so run without reducers.";
  }
  if (seen.Has(finding::kNcclRuns)) {
    const std::string why = seen.DetailOf(finding::kNcclRuns);
    return "The program used NCCL, which never opened shunter's plugin. " +
           (why.empty() ? "NCCL_DEBUG=INFO shows what it looked for." : why);
  }
  return Format(
      "{} Use NCCL on GPUs, or `import shunter.torch` and init_process_group(\"shunter\").",
      seen.Has(finding::kGlooRuns) ? "The program used Gloo, which cannot reach them."
                                   : "Nothing in the program called shunter's library or plugin.");
}

// One that failed or was cancelled as it started has had no chance to use them.
bool RanLongEnough(const vertex::CustomJob& job) {
  return job.state() == vertex::JOB_STATE_SUCCEEDED ||
         (job.has_start_time() &&
          resource::FromTimestamp(job.end_time()) - resource::FromTimestamp(job.start_time()) >=
              kMinute);
}

}  // namespace

std::optional<std::string> WarningAboutReducers(const vertex::CustomJob& job,
                                                const std::string& log_folder,
                                                const executor::AttemptId& attempt) {
  const std::vector<Member> reducers = ReducersOf(job.job_spec());
  if (reducers.empty() || !RanLongEnough(job)) return std::nullopt;
  const auto log_of = [&](const Member& member) {
    return JoinPath(log_folder, node::LogFileName(attempt, member.Name()));
  };
  ReductionEvidence seen;
  std::set<std::string> networks;
  for (const Member& worker : RosterOf(job.job_spec())) {
    StringMap findings = ReadFindings(log_of(worker));
    networks.insert(Lookup(findings, finding::kNetwork));
    seen.findings.merge(findings);
  }
  seen.has_one_network = networks.size() == 1 && !networks.contains("");

  if (std::ranges::all_of(reducers,
                          [&](const Member& one) { return WasIdle(log_of(one), seen); })) {
    return Format("{} got no traffic. {}", spec::kAboutReducers,
                  CauseOfIdleness(job.job_spec(), seen));
  }
  if (!seen.Has(finding::kJoined) || !seen.Has(finding::kBypassed)) return std::nullopt;
  return Format("{} got only some of NCCL's all-reduces. {}", spec::kAboutReducers, kWhyBypassed);
}

}  // namespace shunter::jobs
