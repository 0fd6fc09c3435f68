// What users write: job files, settings, recipes and search spaces.

#include "api/spec/config.h"
#include "api/spec/dna_spec.h"
#include "api/spec/job_file.h"
#include "api/spec/range_syntax.h"
#include "client/launcher/recipe_template.h"
#include "fuzz/scratch.h"
#include "fuzz/targets.h"

namespace shunter::fuzz {
namespace {

const spec::MachineTable& Machines() {
  static const spec::MachineTable kMachines{Config()};
  return kMachines;
}

void SampleFrom(const search::Space& space) {
  const search::Problem problem{.space = space, .algorithm = search::Algorithm::kRandom};
  for (const search::Point& point : search::Suggest(problem, {}, /*count=*/2, /*seed=*/1)) {
    const Status inside = spec::PointOf(space, spec::ParametersOf(space, point)).status();
    Require(inside.ok(), "a suggestion lies in its space: " + MessageOf(inside));
  }
}

}  // namespace

// An assignment may follow the file, after a NUL and `--set `.
void JobFile(std::string_view input) {
  const auto [file, assignment] = Cut(input, std::string_view("\0--set ", 7));
  spec::JobDraft draft =
      spec::ReadJobFile(file, assignment.empty() ? Strings() : Strings{std::string(assignment)});
  spec::Complete(draft, "job", Machines());
  for (const spec::Diagnostic& found : draft.diagnostics)
    Require(!spec::Describe(found, "job.yaml").empty(), "a diagnostic can be shown");
  if (spec::HasErrors(draft.diagnostics)) return;
  Require(ParseJsonObject(draft.job.ToJson()).ok(), "a job that passed can be sent");
  if (draft.job.tuning && !draft.job.nas)
    SampleFrom(spec::ProblemOf(draft.job.tuning->study_spec()).space);
}

void Settings(std::string_view input) {
  if (const StatusOr<Config> config = spec::ParseConfig(input, "config.yaml"); config.ok())
    Require(!spec::MachineTable(*config).Names().empty(), "there are machine types");
  const StatusOr<launcher::Recipe> recipe = launcher::Recipe::Parse(std::string(input), "recipe");
  launcher::Values values = {{"args", {"--model=m", "--steps", "3"}}};
  if (!recipe.ok() || !recipe->Settle(values).ok()) return;
  // These filters read the machine's files.
  if (Contains(input, "stage") || Contains(input, "package")) return;
  launcher::Inputs inputs("gs://bucket");
  launcher::Cook(*recipe, values, inputs).IgnoreError();
}

void SearchSpace(std::string_view input) {
  if (const auto parameter = spec::ParseRange(input); parameter.ok()) {
    vertex::StudySpec study;
    study.add_metrics()->set_metric_id("loss");
    *study.add_parameters() = *parameter;
    SampleFrom(spec::ProblemOf(study).space);
  }
  if (const auto space = spec::ReadDnaSpec(input); space.ok()) SampleFrom(*space);
  const spec::TrialParameters decisions = spec::ParseNasParams(input);
  Require(spec::WithLiterals(decisions).size() == decisions.size(), "every decision is shown");
}

}  // namespace shunter::fuzz
