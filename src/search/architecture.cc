#include "search/architecture.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "search/mutation.h"
#include "search/normal.h"
#include "search/pareto.h"
#include "search/predictor.h"
#include "search/warp.h"

namespace shunter::search {
namespace {

using Eigen::Index;
using State = Trial::State;
using Points = std::vector<const Point*>;

constexpr size_t kFirstTrials = 6;
// It bounds the time of a suggestion, however many trials run at once.
constexpr size_t kMaxAssumedArchitectures = 48;

// Safe trials by their losses, and then the others by how far they are from their limits.
Trials RankByConstraints(const Problem& problem, const std::vector<Trial>& trials) {
  std::vector<std::tuple<double, double, const Trial*>> ranked;
  for (const Trial& trial : trials) {
    if (trial.state != State::kSucceeded) continue;
    double excess = 0;
    for (size_t i = 0; i < problem.constraints.size(); ++i) {
      const double limit = problem.constraints[i].limit;
      excess += std::max(trial.losses[i + 1] - limit, 0.0) / std::max(std::abs(limit), 1e-9);
    }
    ranked.emplace_back(excess, trial.losses[0], &trial);
  }
  std::ranges::sort(ranked);
  Trials sorted;
  sorted.reserve(ranked.size());
  for (const auto& entry : ranked) sorted.push_back(std::get<const Trial*>(entry));
  return sorted;
}

// It keeps a few terrible trials from flattening the rest; the larger `bend`, the less.
Warp WarpOf(const Trials& trials, size_t metric, double bend) {
  constexpr double kStraight = 12;
  Vector losses(trials.size());
  for (Index i = 0; i < losses.size(); ++i) losses[i] = trials[i]->losses[metric];
  // So that no difference of two overflows.
  return {losses.cwiseMax(-1e300).cwiseMin(1e300), bend, kStraight};
}

Trials NewestFirst(const std::vector<Trial>& trials, std::initializer_list<State> states) {
  Trials found;
  for (const Trial& trial : std::views::reverse(trials)) {
    if (std::ranges::count(states, trial.state) > 0) found.push_back(&trial);
  }
  return found;
}

Predictor LossModel(const Lessons& lessons, const Trials& succeeded) {
  const Warp warp = WarpOf(succeeded, 0, 0);
  return {lessons, [&](const Trial& trial) { return warp(trial.losses[0]); }};
}

// A value that should be below 0, and the power to which the chance of that is raised.
struct Condition {
  Predictor model;
  double weight = 1;
};

Condition LimitModel(const Lessons& lessons, const Trials& succeeded, size_t metric,
                     const Constraint& constraint) {
  constexpr double kCaution = 10;
  const Warp warp = WarpOf(succeeded, metric, 2);
  const double limit = warp(constraint.limit);
  const auto safe = std::ranges::count_if(
      succeeded, [&](const Trial* trial) { return trial->losses[metric] <= constraint.limit; });
  const bool too_few =
      static_cast<double>(safe) < constraint.safe_share * static_cast<double>(succeeded.size());
  return {
      .model = {lessons, [&](const Trial& trial) { return warp(trial.losses[metric]) - limit; }},
      .weight = too_few ? kCaution : 1};
}

// The share of suggestions that look for another hill, so many trials after the best.
double Restlessness(const Space& space, ptrdiff_t trials_since) {
  const double patience = 10 + (2 * static_cast<double>(space.size()));
  return std::clamp((static_cast<double>(trials_since) / patience) - 1, 0.0, 0.9);
}

class Controller final : public Proposer {
 public:
  Controller(const Problem& problem, const std::vector<Trial>& trials, size_t batch)
      : problem_(&problem),
        book_(problem.space),
        effort_(std::clamp(8.0 / static_cast<double>(batch), 0.2, 1.0)),
        known_points_(trials.size()),
        best_first_(RankByConstraints(problem, trials)),
        lessons_(book_, NewestFirst(trials, {State::kSucceeded}), best_first_),
        loss_(LossModel(lessons_, best_first_)),
        restlessness_(Restlessness(problem.space, &trials.back() - best_first_.front())) {
    for (size_t i = 0; i < problem.constraints.size(); ++i)
      conditions_.push_back(LimitModel(lessons_, best_first_, i + 1, problem.constraints[i]));
    if (const Trials ended = NewestFirst(trials, {State::kSucceeded, State::kInfeasible});
        ended.size() > best_first_.size()) {
      const auto failure = [](const Trial& one) {
        return one.state == State::kInfeasible ? 1 : -1;
      };
      conditions_.push_back({.model = {Lessons(book_, ended, best_first_), failure}});
    }
    aim_ = AimAt(std::nullopt);
    Assume(PointsOf(NewestFirst(trials, {State::kPending})));
  }

  // A short evolution against the models, from the leaders.
  Point Propose(const std::vector<Point>& points, const PointSet& used, Random& random) override {
    constexpr int kRounds = 4;
    constexpr size_t kParents = 4;
    constexpr double kBrood = 24;
    for (; known_points_ < points.size(); ++known_points_) Assume({&points[known_points_]});
    const auto brood = static_cast<size_t>(kBrood * effort_);
    const Aim aim = random.Uniform() < restlessness_ ? AimElsewhere(random) : aim_;
    std::vector<Candidate> best;
    PointSet seen;
    std::vector<Point> parents = aim.leaders;
    for (int round = 0; round < kRounds; ++round) {
      std::vector<Point> children;
      const auto keep = [&](Point child) {
        if (Has(child, aim.cell) && !used.contains(child) && seen.insert(child).second)
          children.push_back(std::move(child));
      };
      for (const Point& parent : parents) {
        const Mutator mutator(problem_->space, book_, parent, Slopes(parent, random));
        for (size_t i = 0; i < brood; ++i) keep(mutator.Child(/*bold=*/round == 0, random));
      }
      for (size_t i = 0; round == 0 && i < brood / 4; ++i) keep(DrawPoint(problem_->space, random));
      Judge(std::move(children), aim.bar, best);
      std::ranges::stable_sort(best, std::greater(), &Candidate::worth);
      best.resize(std::min(best.size(), kParents));
      parents.clear();
      for (const Candidate& candidate : best) parents.push_back(candidate.point);
    }
    return best.empty() ? DrawPoint(problem_->space, random) : best.front().point;
  }

 private:
  struct Candidate {
    Point point;
    double worth = 0;
  };

  // Where a suggestion starts, and what it has to beat.
  struct Aim {
    // If set, only architectures in this cell count.
    std::optional<size_t> cell;
    std::vector<Point> leaders;
    // A warped loss, once a trial has met the conditions.
    std::optional<double> bar;
  };

  bool Has(const Point& point, std::optional<size_t> cell) const {
    if (!cell) return true;
    const size_t decision = book_.DecisionOf(*cell);
    return book_.CellOf(decision, point[decision]) == *cell;
  }

  // Under noise the best trial was lucky, so the model says which are good.
  Aim AimAt(std::optional<size_t> cell) const {
    constexpr size_t kContenders = 32;
    constexpr size_t kLeaders = 5;
    Aim aim{.cell = cell};
    Points contenders;
    bool any_safe = false;
    for (const Trial* trial : best_first_) {
      const bool safe = IsSafe(*problem_, *trial);
      if (contenders.size() == (any_safe ? kContenders : kLeaders) || (any_safe && !safe)) break;
      if (!Has(trial->point, cell)) continue;
      any_safe = safe;
      contenders.push_back(&trial->point);
    }
    if (contenders.empty()) return aim;
    const Vector means = loss_.Predict(contenders).means;
    std::vector<std::pair<double, const Point*>> ranked;
    ranked.reserve(contenders.size());
    for (Index i = 0; i < means.size(); ++i) ranked.emplace_back(means[i], contenders[i]);
    std::ranges::sort(ranked);
    for (const auto& [mean, point] : ranked | std::views::take(kLeaders))
      aim.leaders.push_back(*point);
    if (any_safe) aim.bar = ranked.front().first;
    return aim;
  }

  // A higher hill may need a value that does badly on this one. So this aims for the best
  // architecture with some value that the best of all has not.
  Aim AimElsewhere(Random& random) const {
    constexpr int kTries = 8;
    for (int i = 0; i < kTries; ++i) {
      const size_t cell = random.Below(book_.CellCount());
      if (Has(best_first_.front()->point, cell) || problem_->space[book_.DecisionOf(cell)].pinned)
        continue;
      if (Aim aim = AimAt(cell); aim.bar) return aim;
    }
    return aim_;
  }

  // A trial under way is taken to end as predicted, which leaves nothing to gain beside it.
  void Assume(Points points) {
    points.resize(std::min(points.size(), kMaxAssumedArchitectures - assumed_));
    assumed_ += points.size();
    if (points.empty() || !aim_.bar) return;
    loss_.Assume(points);
    Vector losses = loss_.Predict(points).means;
    for (const Condition& condition : conditions_)
      losses = (condition.model.Predict(points).means.array() <= 0).select(losses, HUGE_VAL);
    aim_.bar = std::min(*aim_.bar, losses.minCoeff());
  }

  // Of the loss, and of each condition at a random price.
  Vector Slopes(const Point& parent, Random& random) const {
    Vector slopes = Vector::Zero(book_.CellCount());
    if (aim_.bar) slopes = loss_.Slopes(parent).normalized();
    for (const Condition& condition : conditions_)
      slopes += random.Uniform() * condition.model.Slopes(parent).normalized();
    return slopes;
  }

  // Worth is the logarithm of the expected improvement times the chance of meeting each condition.
  void Judge(std::vector<Point> points, std::optional<double> bar,
             std::vector<Candidate>& judged) const {
    if (points.empty()) return;
    Points addresses;
    for (const Point& point : points) addresses.push_back(&point);
    Vector worths = Vector::Zero(std::ssize(points));
    if (bar) {
      const auto [means, deviations] = loss_.Predict(addresses);
      for (Index i = 0; i < worths.size(); ++i)
        worths[i] =
            std::log(deviations[i]) + LogImprovement((*bar - means[i]) / deviations[i]).value;
    }
    for (const Condition& condition : conditions_) {
      const auto [means, deviations] = condition.model.Predict(addresses);
      for (Index i = 0; i < worths.size(); ++i)
        worths[i] += condition.weight * LogProbability(-means[i] / deviations[i]).value;
    }
    for (Index i = 0; i < worths.size(); ++i)
      judged.push_back({.point = std::move(points[i]), .worth = worths[i]});
  }

  const Problem* problem_;
  Codebook book_;
  double effort_;
  size_t known_points_;
  size_t assumed_ = 0;
  Trials best_first_;
  Lessons lessons_;
  Predictor loss_;
  double restlessness_;
  // Each cost less its limit, and failure.
  std::vector<Condition> conditions_;
  Aim aim_;
};

}  // namespace

bool SuitsArchitectureSearch(const Problem& problem) {
  const auto choices =
      std::ranges::count(problem.space, Parameter::Kind::kCategorical, &Parameter::kind);
  return problem.objective_count == 1 && choices >= 5 &&
         4 * choices >= 3 * std::ssize(problem.space);
}

bool CanSearchArchitectures(const std::vector<Trial>& trials, size_t point_count) {
  const auto first = std::ranges::find(trials, State::kSucceeded, &Trial::state);
  return point_count >= kFirstTrials && std::any_of(first, trials.end(), [&](const Trial& trial) {
           return trial.state == State::kSucceeded && trial.losses != first->losses;
         });
}

std::unique_ptr<Proposer> SearchArchitectures(const Problem& problem,
                                              const std::vector<Trial>& trials, size_t batch) {
  return std::make_unique<Controller>(problem, trials, batch);
}

}  // namespace shunter::search
