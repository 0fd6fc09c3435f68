#pragma once

#include <string>
#include <string_view>

#include "spec/any_job.h"
#include "spec/diagnostic.h"
#include "spec/machine_table.h"
#include "spec/message_reader.h"

namespace shunter::spec {

// A job on its way from a file, or from flags, to a request.
struct JobDraft {
  AnyJob job;
  // Where the file has its pools. Flags can make a tuning job of a custom job's file.
  std::string spec_field = "jobSpec";
  Provenance provenance;
  Diagnostics diagnostics;
  // False if the file was no job at all, so that there is nothing more to check.
  bool is_job = true;
};

// Reads a CustomJobSpec (what `gcloud --config` takes), a CustomJob (a REST body, or the output of
// `describe`), a HyperparameterTuningJob, a request to create either, or a bare list of pools, in
// YAML or JSON. `assignments` are those of `--set`.
JobDraft ReadJobFile(std::string_view bytes, const Strings& assignments);

// Fills in, with a notice, what flags usually give; checks the job; and leaves the diagnostics with
// their lines, in order. A mistake that follows from another is left out.
void Complete(JobDraft& draft, const std::string& default_name, const MachineTable& machines);

}  // namespace shunter::spec
