#include "search/policy.h"

#include <algorithm>
#include <memory>
#include <span>

#include "search/architecture.h"
#include "search/bayesian.h"

namespace shunter::search {
namespace {

// The defaults; for the other parameters, what the algorithm would have begun with.
Point StartingPoint(const Problem& problem, Random& random) {
  if (problem.algorithm == Algorithm::kArchitecture) return DrawPoint(problem.space, random);
  return Completed(problem.space, {}, [&](size_t i) {
    const Parameter& parameter = problem.space[i];
    if (parameter.default_value) return *parameter.default_value;
    if (problem.algorithm == Algorithm::kGrid) return parameter.First();
    const bool has_centre = parameter.kind != Parameter::Kind::kCategorical;
    return problem.algorithm == Algorithm::kBayesian && has_centre ? parameter.FromUnit(0.5)
                                                                   : parameter.Draw(random);
  });
}

// Each value is, of a few draws, the farthest from the recent values of its parameter. That covers
// each range evenly and takes each category in turn, in whatever branch.
Point SpreadPoint(const Space& space, const std::vector<Point>& earlier, Random& random) {
  constexpr int kDraws = 8;
  constexpr size_t kRemembered = 64;
  const size_t first = earlier.size() - std::min(earlier.size(), kRemembered);
  return Completed(space, {}, [&](size_t i) {
    const Parameter& parameter = space[i];
    std::vector<double> taken;
    for (size_t j = first; j < earlier.size(); ++j) {
      if (const std::optional<double>& value = earlier[j][i])
        taken.push_back(parameter.ToUnit(*value));
    }
    double best = 0;
    double least_crowding = HUGE_VAL;
    for (int draw = 0; draw < kDraws; ++draw) {
      const double value = parameter.Draw(random);
      const double unit = parameter.ToUnit(value);
      const auto nearness = [](double gap) { return 1 / (1e-6 + (gap * gap)); };
      // The ends repel too, or they would be taken first.
      double crowding = parameter.IsListed() ? 0 : nearness(unit) + nearness(1 - unit);
      for (const double other : taken) {
        const bool unrelated = parameter.kind == Parameter::Kind::kCategorical && other != unit;
        crowding += unrelated ? 0 : nearness(other - unit);
      }
      if (crowding < least_crowding) {
        least_crowding = crowding;
        best = value;
      }
    }
    return best;
  });
}

// Redrawing keeps the choice fair while unused points are common.
Point RandomPoint(const Space& space, const PointSet& used, Random& random) {
  Point point = DrawPoint(space, random);
  for (int draw = 0; draw < 32 && used.contains(point); ++draw) point = DrawPoint(space, random);
  return point;
}

Point OpeningPoint(const Space& space, const std::vector<Point>& earlier, const PointSet& used,
                   Random& random) {
  // Spreading takes no heed of the rules of picks.
  const bool has_picks =
      std::ranges::any_of(space, [](const Parameter& one) { return one.pick.has_value(); });
  return has_picks ? RandomPoint(space, used, random) : SpreadPoint(space, earlier, random);
}

bool IsOfArchitectures(const Problem& problem) {
  return problem.algorithm == Algorithm::kArchitecture || SuitsArchitectureSearch(problem);
}

bool CanModel(const Problem& problem, const std::vector<Trial>& trials, size_t point_count) {
  return IsOfArchitectures(problem) ? CanSearchArchitectures(trials, point_count)
                                    : BayesianSearch::CanPropose(problem, trials, point_count);
}

std::unique_ptr<Proposer> ModelOf(const Problem& problem, const std::vector<Trial>& trials,
                                  size_t batch) {
  if (IsOfArchitectures(problem)) return SearchArchitectures(problem, trials, batch);
  return std::make_unique<BayesianSearch>(problem, trials, batch);
}

// Where a grid search goes on from.
Point GridPlace(const Problem& problem, History& history) {
  const auto is_pinned = [](const Parameter& one) { return one.pinned.has_value(); };
  if (problem.algorithm != Algorithm::kGrid || std::ranges::any_of(problem.space, is_pinned))
    return FirstPoint(problem.space);
  Point& place = history.grid_place;
  if (place.empty()) place = FirstPoint(problem.space);
  return place = FirstUnused(problem.space, place, history.distinct).value_or(place);
}

}  // namespace

std::vector<Point> Suggest(const Problem& problem, const std::vector<Trial>& trials, size_t count,
                           uint64_t seed, History* history) {
  History fresh;
  History& known = history == nullptr ? fresh : *history;
  std::vector<Point>& points = known.points;
  for (const Trial& trial : std::span(trials).subspan(points.size()))
    known.distinct.insert(points.emplace_back(trial.point));
  const bool may_repeat = problem.noise == Noise::kHigh && problem.algorithm != Algorithm::kGrid;
  PointSet infeasible;
  for (size_t i = 0; may_repeat && i < trials.size(); ++i) {
    if (trials[i].state == Trial::State::kInfeasible) infeasible.insert(trials[i].point);
  }
  PointSet& used = may_repeat ? infeasible : known.distinct;

  std::unique_ptr<Proposer> model;
  Point grid_place = GridPlace(problem, known);
  while (points.size() < trials.size() + count) {
    // A stream for each trial, so that asking for several at once gives what asking in turn would.
    Random random(seed, points.size());
    Point wanted;
    if (points.empty()) {
      wanted = StartingPoint(problem, random);
    } else if (problem.algorithm == Algorithm::kGrid) {
      wanted = grid_place = FirstUnused(problem.space, grid_place, used).value_or(grid_place);
    } else if (problem.algorithm == Algorithm::kRandom) {
      wanted = RandomPoint(problem.space, used, random);
    } else if (!CanModel(problem, trials, points.size())) {
      wanted = OpeningPoint(problem.space, points, used, random);
    } else {
      if (!model) model = ModelOf(problem, trials, count);
      wanted = model->Propose(points, used, random);
    }
    std::optional<Point> point = FirstUnused(problem.space, wanted, used);
    if (!point) break;
    if (!may_repeat) used.insert(*point);
    points.push_back(*std::move(point));
  }
  // They are not trials yet.
  std::vector<Point> suggested(points.begin() + std::ssize(trials), points.end());
  points.resize(trials.size());
  for (const Point& point : suggested) used.erase(point);
  return suggested;
}

}  // namespace shunter::search
