#include "cli/launch/drafts.h"

#include <unistd.h>

#include "api/spec/check_rental.h"
#include "api/spec/output_folders.h"
#include "base/file.h"
#include "cli/terminal.h"
#include "client/launcher/code.h"

namespace shunter::cli {

StatusOr<spec::JobDraft> ReadDraft(const std::string& path, const JobFlags& flags) {
  if (launcher::IsCode(path)) {
    return InvalidArgument(
        "{0} is code, not a job file. `shunter run {0} --dry-run` checks the job that it makes.",
        ShellQuoted(path));
  }
  const StatusOr<std::string> bytes = path == "-" ? ReadToEnd(STDIN_FILENO, spec::kLargestDocument)
                                                  : ReadFile(path, spec::kLargestDocument);
  if (!bytes.ok()) return InvalidArgument("{}", MessageOf(bytes.status()));
  return spec::ReadJobFile(*bytes, flags.assignments);
}

spec::JobDraft NewDraft(const Json& task, const std::string& staging, const JobFlags& flags) {
  Json pool = {{"machineSpec", {{"machineType", kDefaultMachine}}}, {"replicaCount", 1}};
  pool.update(task);
  const Json file = {
      {"workerPoolSpecs", Json::array({pool})},
      {"baseOutputDirectory", {{"outputUriPrefix", spec::NewOutputFolder(staging)}}}};
  return spec::ReadJobFile(DumpJson(file), flags.assignments);
}

std::string DefaultNameFor(const std::string& path) {
  constexpr size_t kLongest = 64;
  const std::string name(Cut(BaseName(path == "-" ? "" : path), ".").first);
  return name.empty() ? "job" : ToUtf8(name.substr(0, kLongest));
}

StatusOr<spec::JobDraft> CheckedDraft(const std::string& path, const JobFlags& flags,
                                      const Config& config) {
  const spec::MachineTable machines(config);
  ASSIGN_OR_RETURN(spec::JobDraft draft, ReadDraft(path, flags));
  RETURN_IF_ERROR(flags.ApplyTo(draft, machines));
  spec::Complete(draft, DefaultNameFor(path), machines);
  spec::CheckRental(spec::Destination::kUnknown, draft);
  return draft;
}

void ShowDiagnostics(const spec::Diagnostics& diagnostics, std::string_view source,
                     bool with_notices) {
  for (const spec::Diagnostic& diagnostic : diagnostics) {
    if (with_notices || diagnostic.severity != spec::Severity::kNotice)
      Notice(spec::Describe(diagnostic, source));
  }
}

}  // namespace shunter::cli
