#include "services/studies/study_state.h"

#include "base/crypto.h"
#include "services/studies/learning_curves.h"

namespace shunter::studies {
namespace {

// Makes the study's outcomes from `first` on those of `trials`. Their points never change.
void UpdateOutcomes(const std::vector<vertex::Trial>& trials, size_t first, StudyState& state) {
  const std::vector<const spec::MetricSpec*> metrics = spec::MetricsOf(state.spec);
  const size_t known = state.outcomes.size();
  state.outcomes.resize(first + trials.size());
  for (size_t i = 0; i < trials.size(); ++i) {
    search::Trial& outcome = state.outcomes[first + i];
    if (outcome.state != search::Trial::State::kPending) continue;
    search::Point point = std::move(outcome.point);
    if (first + i >= known) {
      // Every trial's parameters were checked when it was made.
      StatusOr<search::Point> read = spec::PointOf(state.problem.space, trials[i].parameters());
      point = read.ok() ? *std::move(read) : search::FirstPoint(state.problem.space);
    }
    outcome = spec::OutcomeOf(metrics, trials[i]);
    outcome.point = std::move(point);
  }
}

// The algorithm is told where a stopped trial would have ended. Its early value would make a good
// place look bad.
void UseForecasts(StudyState& state) {
  // The algorithm takes the forecasts' errors to be independent, but they come from one model.
  constexpr double kSharedError = 2;
  UpdateCurves(state);
  for (size_t i = 0; i < state.trials.size(); ++i) {
    search::Trial& outcome = state.outcomes[state.inherited_count + i];
    for (size_t metric = 0; metric < state.curves.size(); ++metric) {
      const std::optional<search::Forecast>& forecast = state.curves[metric][i].forecast;
      if (!forecast) continue;
      outcome.deviations.resize(state.curves.size());
      outcome.losses[metric] = forecast->final_loss;
      outcome.deviations[metric] = kSharedError * forecast->deviation;
    }
  }
}

}  // namespace

std::string TrialsOf(const std::string& owner) { return owner + "/trials"; }

std::string RunOf(const std::string& owner) { return owner + "/runs/1"; }

StudyState StudyState::New(const std::string& owner, const vertex::StudySpec& spec) {
  StudyState state{.owner = owner, .spec = spec, .problem = spec::ProblemOf(spec)};
  state.run.set_name(RunOf(owner));
  return state;
}

StatusOr<StudyState> StudyState::Open(const store::Snapshot& snapshot, const std::string& owner,
                                      const vertex::StudySpec& spec) {
  StudyState state = New(owner, spec);
  ASSIGN_OR_RETURN(state.run, snapshot.Get<StudyRun>(RunOf(owner)));
  return state;
}

Status StudyState::LoadTrials(const store::Snapshot& snapshot) {
  ASSIGN_OR_RETURN(trials, snapshot.All<vertex::Trial>(TrialsOf(owner)));
  return OkStatus();
}

vertex::Trial& StudyState::Add(spec::TrialParameters parameters) {
  run.set_last_trial_id(run.last_trial_id() + 1);
  return AddAs(std::to_string(run.last_trial_id()), std::move(parameters));
}

vertex::Trial& StudyState::AddAs(const std::string& id, spec::TrialParameters parameters) {
  vertex::Trial& trial = trials.emplace_back();
  trial.set_id(id);
  trial.set_name(Format("{}/{}", TrialsOf(owner), trial.id()));
  trial.set_state(vertex::Trial::REQUESTED);
  *trial.mutable_parameters() = std::move(parameters);
  return trial;
}

void StudyState::Inherit(const std::vector<vertex::Trial>& earlier) {
  UpdateOutcomes(earlier, 0, *this);
  inherited_count = earlier.size();
}

size_t StudyState::AddSuggestions(size_t count, std::string_view seed, const search::Space& space) {
  if (count == 0) return 0;
  search::Problem asked = problem;
  asked.space = space;
  UpdateOutcomes(trials, inherited_count, *this);
  if (!run.stopped_trials().empty()) UseForecasts(*this);
  const std::vector<search::Point> points = search::Suggest(
      asked, outcomes, count, std::stoull(Sha256(seed).substr(0, 16), nullptr, 16), &history);
  for (const search::Point& point : points) Add(spec::ParametersOf(space, point));
  return points.size();
}

}  // namespace shunter::studies
