#include "api/spec/parameter_references.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>

#include "api/resource/fields.h"
#include "api/spec/metric_patterns.h"

namespace shunter::spec {
namespace {

void AddParameterIds(const vertex::StudySpec::ParameterSpec& parameter, Strings& ids) {
  if (std::ranges::count(ids, parameter.parameter_id()) == 0)
    ids.push_back(parameter.parameter_id());
  for (const auto& child : parameter.conditional_parameter_specs())
    AddParameterIds(child.parameter_spec(), ids);
}

// A text of a pool that may hold references.
struct PoolText {
  std::string_view text;
  // Below the pool's containerSpec or pythonPackageSpec.
  std::string path;
  // A shell may read it, and would take `$(NAME)` for a command to run.
  bool may_be_script = false;
};

std::vector<PoolText> TextsOf(const vertex::WorkerPoolSpec& pool) {
  static const RE2 kScriptFlag("-[a-z]*c");
  std::vector<PoolText> texts;
  bool after_script_flag = false;
  const auto add = [&](const std::string& text, std::string path) {
    texts.push_back(
        {.text = text,
         .path = std::move(path),
         .may_be_script = after_script_flag || std::ranges::any_of(text, absl::ascii_isspace)});
    after_script_flag = RE2::FullMatch(text, kScriptFlag);
  };
  for (int i = 0; const std::string& word : pool.container_spec().command())
    add(word, Format("command[{}]", i++));
  for (int i = 0; const std::string& word : ArgsOf(pool)) add(word, Format("args[{}]", i++));
  for (int i = 0; i < EnvOf(pool).size(); ++i) {
    if (EnvOf(pool)[i].name() != kMetricPatternsVariable)
      add(EnvOf(pool)[i].value(), Format("env[{}].value", i));
  }
  return texts;
}

bool IsVariableOf(const vertex::WorkerPoolSpec& pool, const std::string& name) {
  static const RE2 kSetByTheService(
      "(AIP|CLOUD_ML|CLUSTER|GROUP|LOCAL|MASTER|NODE|OMP|SHUNTER|TF|TPU|WORLD)_[A-Z_]+|RANK");
  return RE2::FullMatch(name, kSetByTheService) ||
         std::ranges::count(EnvOf(pool), name, &vertex::EnvVar::name) > 0;
}

class ReferenceChecker {
 public:
  ReferenceChecker(const vertex::WorkerPoolSpec& pool, const Strings& ids)
      : pool_(&pool), ids_(ids), unplaced_(ids) {
    for (const std::string& id : PlacedParameters(pool, ids)) std::erase(unplaced_, id);
  }

  void Check(const PoolText& text, const Site& site) const {
    for (const Reference& reference : ReferencesIn(text.text)) {
      const std::string name(reference.name);
      if (!reference.IsEscaped() && std::ranges::count(ids_, name) == 0 &&
          !IsVariableOf(*pool_, name))
        ReportUnknown(name, text.may_be_script, site);
    }
    // That is what the user's own shell leaves of `lr=$(lr)` unless it is in single quotes.
    if (!text.may_be_script && text.text.ends_with('=') &&
        std::ranges::any_of(unplaced_, [&](const auto& id) { return Contains(text.text, id); })) {
      site.Warn(
          "is {}, with no value. If your shell took a $(NAME) away, put the word in single quotes.",
          Quoted(text.text));
    }
  }

 private:
  void ReportUnknown(const std::string& name, bool in_script, const Site& site) const {
    const bool resembles_one = Nearest(name, unplaced_).has_value();
    const std::string fault = Format("has $({}), which is not a parameter of the search.{}", name,
                                     resource::DidYouMean(name, resembles_one ? unplaced_ : ids_));
    if (in_script) {
      if (resembles_one) site.Warn("{} As it stands, a shell would run it as a command.", fault);
    } else if (resembles_one || name != ToUpper(name)) {
      site.Error("{} To pass on the text itself, write $$({}).", fault, name);
    }
  }

  const vertex::WorkerPoolSpec* pool_;
  Strings ids_;
  Strings unplaced_;
};

}  // namespace

std::vector<Reference> ReferencesIn(std::string_view text) {
  std::vector<Reference> references;
  for (size_t at = text.find("$("); at != std::string_view::npos; at = text.find("$(", at + 1)) {
    const size_t end = text.find_first_of("() \t\r\n", at + 2);
    if (end == std::string_view::npos) break;
    if (text[end] != ')' || end == at + 2) continue;
    const size_t start = at > 0 && text[at - 1] == '$' ? at - 1 : at;
    references.push_back(
        {.text = text.substr(start, end + 1 - start), .name = text.substr(at + 2, end - at - 2)});
  }
  return references;
}

Strings ParameterIdsOf(const vertex::StudySpec& study) {
  Strings ids;
  for (const auto& parameter : study.parameters()) AddParameterIds(parameter, ids);
  return ids;
}

Strings PlacedParameters(const vertex::WorkerPoolSpec& pool, const Strings& ids) {
  Strings placed;
  for (const PoolText& text : TextsOf(pool)) {
    for (const Reference& reference : ReferencesIn(text.text)) {
      if (!reference.IsEscaped() && std::ranges::count(ids, reference.name) > 0 &&
          std::ranges::count(placed, reference.name) == 0)
        placed.emplace_back(reference.name);
    }
  }
  return placed;
}

std::string TrialIdOf(const vertex::CustomJob& trial_job) {
  return Split(trial_job.display_name(), '-').back();
}

Diagnostics FindMistypedReferences(const AnyJob& job, std::string_view spec_field) {
  const Strings ids = job.tuning ? ParameterIdsOf(job.tuning->study_spec()) : Strings();
  Diagnostics diagnostics;
  if (ids.empty()) return diagnostics;
  const Site pools = Site(&diagnostics, std::string(spec_field)).Field("workerPoolSpecs");
  for (int i = 0; const vertex::WorkerPoolSpec& pool : job.common.job_spec().worker_pool_specs()) {
    const Site task = pools.Item(i++).Field(pool.has_python_package_spec() ? "pythonPackageSpec"
                                                                           : "containerSpec");
    const ReferenceChecker checker(pool, ids);
    for (const PoolText& text : TextsOf(pool)) checker.Check(text, task.Field(text.path));
  }
  return diagnostics;
}

}  // namespace shunter::spec
