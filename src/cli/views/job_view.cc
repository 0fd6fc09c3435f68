#include "cli/views/job_view.h"

#include <array>
#include <numeric>

#include "api/spec/accelerator_presets.h"
#include "api/spec/attached_job.h"
#include "api/spec/export.h"
#include "api/spec/owners.h"
#include "base/file.h"
#include "cli/command_line.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

std::string DescribePool(const vertex::WorkerPoolSpec& pool) {
  const vertex::MachineSpec& machine = pool.machine_spec();
  const std::string accelerators =
      machine.accelerator_count() == 0
          ? ""
          : Format(" with {} {}", machine.accelerator_count(), spec::AcceleratorNameOf(pool));
  return Format("{} x {}{}, image {}", pool.replica_count(), machine.machine_type(), accelerators,
                spec::ImageOf(pool));
}

}  // namespace

std::string TimeOf(const google::protobuf::Timestamp& time) {
  return FormatTimestamp(resource::FromTimestamp(time)).substr(0, 19) + "Z";
}

Status PrintJobJson(const spec::AnyJob& job) { return Print(Trim(job.ToJson(/*indented=*/true))); }

const std::string& PrefixOf(const client::LogLine& line, int fd) {
  static constexpr std::array kColours = {Colour::kCyan, Colour::kGreen, Colour::kMagenta,
                                          Colour::kBlue};
  static std::map<std::pair<int, std::string>, std::string> prefixes;
  const std::string source =
      line.trial.empty() ? std::string(line.task) : Format("trial {} {}", line.trial, line.task);
  std::string& prefix = prefixes[{fd, source}];
  if (prefix.empty()) {
    const size_t number = std::accumulate(source.begin(), source.end(), size_t{0});
    prefix = Painted(Format("[{}] ", source), kColours.at(number % kColours.size()), fd);
  }
  return prefix;
}

int ReportEnd(const vertex::CustomJob& job) {
  const std::string id = BaseName(job.name());
  if (job.state() == vertex::JOB_STATE_SUCCEEDED) {
    Notice(Format("Job {} succeeded in {}.", id, RunningTimeOf(job)));
    return kExitSuccess;
  }
  if (job.error().code() == static_cast<int>(StatusCode::kCancelled)) {
    const std::string member = spec::CancellerOf(job).value_or(spec::OwnerOf(job));
    const std::string other = member.empty() ? "the service's own user" : Printable(member);
    Notice(
        Format("Job {} was cancelled{}.", id, member == spec::OwnerOf(job) ? "" : " by " + other));
  } else {
    Failure(Format("Job {} {}. {}", id,
                   job.state() == vertex::JOB_STATE_FAILED ? "failed" : "was cancelled",
                   job.error().message()));
    // This is how pdb ends when it has no input.
    if (Contains(job.error().message(), "BdbQuit") && !spec::HasTerminals(job))
      Notice(Format("breakpoint() needs a terminal: `shunter jobs retry {} --attach`.", id));
  }
  return kExitFailure;
}

void DescribeWork(const vertex::CustomJob& job, std::vector<Strings>& rows) {
  if (job.job_spec().has_base_output_directory())
    rows.push_back({"output", spec::OutputOf(job.job_spec())});
  for (const auto& [key, value] : StringMap(job.labels().begin(), job.labels().end())) {
    if (key != spec::kSubmitterLabel && key != spec::kCancellerLabel)
      rows.push_back({"label", Format("{}={}", key, value)});
  }
  for (int i = 0; i < job.job_spec().worker_pool_specs_size(); ++i) {
    const vertex::WorkerPoolSpec& pool = job.job_spec().worker_pool_specs(i);
    if (pool.replica_count() == 0) continue;
    rows.push_back({Format("workerpool{}", i), DescribePool(pool)});
    rows.push_back({"", ReplaceAll(ShellCommand(spec::CommandOf(pool)), "\n", "\\n")});
  }
}

Status PrintJobFile(const spec::AnyJob& job, bool json) {
  const Json file = spec::Exported(job);
  return Print(json ? DumpJson(file, 2) : spec::ToYaml(file));
}

}  // namespace shunter::cli
