#pragma once

#include <string>
#include <string_view>

#include "api/spec/any_job.h"
#include "api/spec/diagnostic.h"
#include "api/spec/document.h"
#include "api/spec/machine_table.h"
#include "api/spec/message_reader.h"
#include "base/json.h"

namespace shunter::spec {

// A job on its way from a file, or from flags, to a request.
struct JobDraft {
  enum class Kind : uint8_t { kVertex, kLegacy, kPipeline };

  AnyJob job;
  // What the file held, if that was converted to `job`: the legacy job, or the pipeline less its
  // inputs. A legacy job may name its region.
  Kind kind = Kind::kVertex;
  Json original;
  Origins origins;
  std::string region;
  // Where the file has its pools. Flags can make a tuning job of a custom job's file.
  std::string spec_field = "jobSpec";
  // The credentials that its variables refer to, by the variables' names. They are sent apart from
  // the job, so that they are not stored with it.
  StringMap secrets;
  Provenance provenance;
  Diagnostics diagnostics;
  // False if the file was no job at all, so that there is nothing more to check.
  bool is_job = true;
};

// Reads a CustomJobSpec (what `gcloud --config` takes), a CustomJob (a REST body, or the output of
// `describe`), a HyperparameterTuningJob, a NasJob, a TrainingPipeline, a request to create any of
// those, a legacy job or a bare list of pools, in YAML or JSON. `assignments` are those of `--set`.
JobDraft ReadJobFile(std::string_view bytes, const Strings& assignments);

JobDraft ReadJobDocument(Node root, const Strings& assignments);

// Adds diagnostics, each with its line. One that follows from an unreadable value is left out.
void AddLocated(Diagnostics found, JobDraft& draft);

// A pool leaves its package and module to flags. Such a job passes a check, but cannot run.
bool LacksCode(const AnyJob& job);

// Fills in, with a notice, what flags usually give; checks the job; and leaves the diagnostics with
// their lines, in order.
void Complete(JobDraft& draft, const std::string& default_name, const MachineTable& machines);

}  // namespace shunter::spec
