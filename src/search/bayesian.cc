#include "search/bayesian.h"

#include <algorithm>
#include <cmath>

#include "search/classifier.h"
#include "search/climb.h"

namespace shunter::search {
namespace {

using Eigen::Index;
using State = Trial::State;
using Trials = std::vector<const Trial*>;

// These bound the time of a suggestion, however many trials there are.
constexpr size_t kMaxModelled = 256;
constexpr size_t kMaxAssumed = 128;
constexpr size_t kMaxBoxes = 128;

constexpr double kEndCost = 32;

Trials InState(const std::vector<Trial>& trials, State state) {
  Trials found;
  for (const Trial& trial : trials) {
    if (trial.state == state) found.push_back(&trial);
  }
  return found;
}

Trials Newest(Trials trials, size_t count) {
  if (trials.size() > count) trials.erase(trials.begin(), trials.end() - static_cast<Index>(count));
  return trials;
}

// The power to which the chance of being feasible is raised. Beyond a cliff the loss always looks
// better still, so this grows with each recent failure until the search steps back.
double FearOfFailure(const std::vector<Trial>& trials) {
  double fear = 1;
  int remembered = 6;
  for (auto trial = trials.rbegin(); trial != trials.rend() && remembered > 0; ++trial) {
    if (trial->state != State::kPending) --remembered;
    if (trial->state == State::kInfeasible) fear *= 4;
  }
  return fear;
}

// From 0 to 1. The more of the best trial's numbers lie at an end of their range, the less it seems
// that the ranges were drawn around the optimum.
double TrustInRanges(const Space& space, const Point& best) {
  constexpr double kSteepness = 10;
  double at_an_end = 0;
  double numbers = 0;
  for (size_t i = 0; i < space.size(); ++i) {
    if (space[i].kind == Parameter::Kind::kCategorical) continue;
    ++numbers;
    const bool is_range = !space[i].IsListed() && space[i].low < space[i].high;
    if (is_range && (best[i] == space[i].low || best[i] == space[i].high)) ++at_an_end;
  }
  return std::exp(-kSteepness * at_an_end / std::max(numbers, 1.0));
}

// How many of the newest trials measured `loss` exactly, after an earlier one had.
int RecentTies(const std::vector<Trial>& trials, double loss) {
  constexpr size_t kRemembered = 12;
  int ties = 0;
  bool seen = false;
  for (size_t i = 0; i < trials.size(); ++i) {
    const Trial& trial = trials[i];
    if (trial.state != State::kSucceeded || !trial.deviations.empty() || trial.losses[0] != loss)
      continue;
    if (seen && i + kRemembered >= trials.size()) ++ties;
    seen = true;
  }
  return ties;
}

// Safe trials first; then by how much of the Pareto front dominates each; then by their losses.
Trials BestFirst(const Problem& problem, const std::vector<Trial>& trials) {
  std::vector<size_t> front = OptimalTrials(problem, trials);
  front.resize(std::min(front.size(), kMaxModelled));
  const auto objectives = static_cast<Index>(problem.objective_count);
  std::vector<std::tuple<bool, int64_t, double, const Trial*>> ranked;
  for (const Trial* trial : InState(trials, State::kSucceeded)) {
    const int64_t beaten_by = std::ranges::count_if(front, [&](size_t member) {
      const auto losses = trials[member].losses.begin();
      return std::equal(losses, losses + objectives, trial->losses.begin(), std::less());
    });
    // Along a front no trial is better than another, and the first loss would favour one end.
    ranked.emplace_back(!IsSafe(problem, *trial), beaten_by, objectives == 1 ? trial->losses[0] : 0,
                        trial);
  }
  std::ranges::sort(ranked);
  Trials sorted;
  sorted.reserve(ranked.size());
  for (const auto& entry : ranked) sorted.push_back(std::get<const Trial*>(entry));
  return sorted;
}

// Of too many, the best tell where to refine, the newest what has just been looked at, and an even
// sample of the rest the lie of the land. The order is kept.
Trials Modelled(const Trials& best_first) {
  if (best_first.size() <= kMaxModelled) return best_first;
  Trials by_age = best_first;
  std::ranges::sort(by_age);
  const Trial* recent = by_age[by_age.size() - (kMaxModelled * 3 / 8)];
  const size_t stride = best_first.size() / (kMaxModelled / 4);
  Trials chosen;
  for (size_t rank = 0; rank < best_first.size(); ++rank) {
    const bool sampled = (best_first.size() - 1 - rank) % stride == 0;
    if (rank < kMaxModelled * 3 / 8 || best_first[rank] >= recent || sampled)
      chosen.push_back(best_first[rank]);
  }
  return chosen;
}

}  // namespace

class BayesianSearch::Models {
 public:
  Models(const Problem& problem, const std::vector<Trial>& trials, size_t batch)
      : problem_(&problem),
        effort_(std::clamp(8.0 / static_cast<double>(batch), 0.1, 1.0)),
        known_points_(trials.size()) {
    const Trials succeeded = Modelled(BestFirst(problem, trials));
    const Trials infeasible = Newest(InState(trials, State::kInfeasible), kMaxAssumed);
    FitLosses(succeeded);
    // With fewer results the model takes chance for a slope. It would send a parameter that matters
    // to an end, where the trials then crowd and never show that the best lies before it.
    knows_slopes_ = std::ssize(succeeded) >= 2 * (std::ssize(problem.space) - 3);
    if (!infeasible.empty()) FitFeasibility(succeeded, infeasible, FearOfFailure(trials));
    for (const Trial* trial : succeeded) {
      if (!IsSafe(problem, *trial)) continue;
      Losses& warped = reached_.emplace_back();
      for (const GaussianProcess& model : acquisition_.objectives)
        warped.push_back(model.Fit().warp(trial->losses[warped.size()]));
    }
    const size_t leader_count = std::max<size_t>(5, ParetoFront(reached_).size());
    for (size_t i = 0; i < std::min(leader_count, succeeded.size()); ++i)
      leaders_.push_back(succeeded[i]->point);
    if (problem.objective_count == 1 && !reached_.empty())
      AimPastPlateau(RecentTies(trials, succeeded.front()->losses[0]));
    for (const Trial* trial : Newest(InState(trials, State::kPending), kMaxAssumed))
      AssumePending(trial->point);
  }

  Point Propose(const std::vector<Point>& points, const PointSet& used, Random& random) {
    for (; known_points_ < points.size(); ++known_points_) AssumePending(points[known_points_]);
    acquisition_.gains = Gains(random);
    SetEndCosts(kEndCost * TrustInRanges(problem_->space, leaders_.front()) /
                static_cast<double>(points.size()));
    return MostWorthwhile(problem_->space, acquisition_, leaders_, used, effort_, random);
  }

 private:
  Matrix InputsOf(const Trials& trials) const {
    Matrix inputs(trials.size(), problem_->space.size());
    for (Index i = 0; i < inputs.rows(); ++i)
      inputs.row(i) = Encode(problem_->space, trials[i]->point);
    return inputs;
  }

  void FitLosses(const Trials& trials) {
    const Matrix inputs = InputsOf(trials);
    for (size_t metric = 0; metric < trials.front()->losses.size(); ++metric) {
      Vector losses(trials.size());
      Vector deviations(trials.size());
      for (Index i = 0; i < losses.size(); ++i) {
        losses[i] = trials[i]->losses[metric];
        deviations[i] = trials[i]->deviations.empty() ? 0 : trials[i]->deviations[metric];
      }
      GaussianProcess model = GaussianProcess::FitTo(AxesOf(problem_->space), inputs, losses,
                                                     deviations, problem_->noise);
      if (metric < problem_->objective_count) {
        acquisition_.objectives.push_back(std::move(model));
        continue;
      }
      constexpr double kCaution = 10;
      const Constraint& constraint = problem_->constraints[metric - problem_->objective_count];
      const double safe_share = (losses.array() <= constraint.limit).cast<double>().mean();
      const double limit = model.Fit().warp(constraint.limit);
      acquisition_.conditions.push_back(
          {.model = std::move(model),
           .limit = limit,
           .weight = safe_share < constraint.safe_share ? kCaution : 1});
    }
  }

  void FitFeasibility(const Trials& succeeded, const Trials& infeasible, double fear) {
    Trials all = succeeded;
    all.insert(all.end(), infeasible.begin(), infeasible.end());
    std::vector<bool> failed(succeeded.size(), false);
    failed.resize(all.size(), true);
    acquisition_.conditions.push_back(
        {.model = ClassifyFailures(AxesOf(problem_->space), InputsOf(all), failed),
         .weight = fear});
    // A failure has no loss, but left unknown its place would look worth exploring for ever.
    for (GaussianProcess& objective : acquisition_.objectives) {
      for (const Trial* trial : infeasible) {
        const Vector x = Encode(problem_->space, trial->point);
        const Prediction prediction = objective.Predict(x);
        objective.Assume(x, prediction.mean + (prediction.deviation / 2));
      }
    }
  }

  // A smooth model expects small gains all over a flat step, and would stay on it. So each tie with
  // the best sets the bar further by the gap between the best and the next.
  void AimPastPlateau(int ties) {
    const double best = std::ranges::min(reached_)[0];
    double next = HUGE_VAL;
    for (const Losses& losses : reached_) {
      if (losses[0] > best) next = std::min(next, losses[0]);
    }
    if (ties > 0 && std::isfinite(next)) reached_.push_back({best - (ties * (next - best))});
  }

  // A model is least sure at the ends of ranges, and would spend its first trials there, though
  // people draw their ranges around what they expect to work. So an end has a cost, unless the
  // model knows enough to expect that the best trial gains by moving there.
  void SetEndCosts(double cost) {
    const Vector leader = Encode(problem_->space, leaders_.front());
    const GaussianProcess& model = acquisition_.objectives.front();
    const double to_beat = model.Predict(leader).mean;
    acquisition_.low_end_cost = acquisition_.high_end_cost = Array::Zero(leader.size());
    for (Index axis = 0; axis < leader.size(); ++axis) {
      if (problem_->space[axis].kind == Parameter::Kind::kCategorical) continue;
      const auto mean_at = [&](double end) {
        Vector moved = leader;
        moved[axis] = end;
        return model.Predict(moved).mean;
      };
      const double low = mean_at(0);
      const double high = mean_at(1);
      const auto cost_at = [&](double mean) {
        return knows_slopes_ && mean <= std::min({low, high, to_beat}) ? 0 : cost;
      };
      acquisition_.low_end_cost[axis] = cost_at(low);
      acquisition_.high_end_cost[axis] = cost_at(high);
    }
  }

  Losses MeansAt(const Vector& x) const {
    Losses means;
    for (const GaussianProcess& model : acquisition_.objectives)
      means.push_back(model.Predict(x).mean);
    return means;
  }

  // A trial under way is taken to end as predicted, which leaves nothing to gain beside it.
  void AssumePending(const Point& point) {
    const Vector x = Encode(problem_->space, point);
    const Losses means = MeansAt(x);
    for (size_t i = 0; i < means.size(); ++i) acquisition_.objectives[i].Assume(x, means[i]);
    bool safe = true;
    for (Acquisition::Condition& condition : acquisition_.conditions) {
      const double mean = condition.model.Predict(x).mean;
      // Not otherwise, or a risky trial under way would make its neighbours look safe.
      if (reached_.empty()) condition.model.Assume(x, mean);
      safe = safe && mean <= condition.limit;
    }
    if (safe) reached_.push_back(means);
  }

  std::vector<Box> Gains(Random& random) const {
    if (reached_.empty()) return {};
    std::vector<Losses> front;
    for (const size_t member : ParetoFront(reached_)) {
      // In a random order, since a large front is cut short.
      front.push_back(reached_[member]);
      std::swap(front.back(), front[random.Below(front.size())]);
    }
    // Half a deviation past the front's worst, so that its ends can grow.
    Losses reference(problem_->objective_count, -HUGE_VAL);
    for (const Losses& member : front) {
      for (size_t i = 0; i < member.size(); ++i)
        reference[i] = std::max(reference[i], member[i] + 0.5);
    }
    return UndominatedBoxes(front, reference, kMaxBoxes);
  }

  const Problem* problem_;
  double effort_;
  size_t known_points_;
  bool knows_slopes_ = false;
  Acquisition acquisition_;
  // The warped objectives of the safe trials. A lucky one sets the bar high, which under noise
  // keeps the search from measuring one place again and again.
  std::vector<Losses> reached_;
  std::vector<Point> leaders_;
};

bool BayesianSearch::CanPropose(const Problem& problem, const std::vector<Trial>& trials,
                                size_t point_count) {
  const Trials succeeded = InState(trials, State::kSucceeded);
  const bool varied = std::ranges::any_of(
      succeeded, [&](const Trial* trial) { return trial->losses != succeeded[0]->losses; });
  return varied && succeeded.size() >= 3 && point_count < trials.size() + kMaxAssumed &&
         point_count >= std::min<size_t>(5 + (problem.space.size() / 2), 12);
}

BayesianSearch::BayesianSearch(const Problem& problem, const std::vector<Trial>& trials,
                               size_t batch)
    : models_(std::make_unique<Models>(problem, trials, batch)) {}

BayesianSearch::~BayesianSearch() = default;

Point BayesianSearch::Propose(const std::vector<Point>& points, const PointSet& used,
                              Random& random) {
  return models_->Propose(points, used, random);
}

}  // namespace shunter::search
