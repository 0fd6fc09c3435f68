#include "search/climb.h"

#include <algorithm>
#include <cmath>

namespace shunter::search {
namespace {

using Eigen::Index;
using Kind = Parameter::Kind;

struct Candidate {
  Point point;
  double worth = -HUGE_VAL;
};

class Climber {
 public:
  Climber(const Space& space, const Acquisition& acquisition, const PointSet& used, Random& random)
      : space_(&space),
        acquisition_(&acquisition),
        used_(&used),
        random_(&random),
        slides_(space.size()) {
    for (size_t i = 0; i < space.size(); ++i) {
      slides_[i] = space[i].kind != Kind::kCategorical && !space[i].pinned;
      if (const std::optional<size_t> parent = space[i].parent) slides_[*parent] = false;
    }
  }

  const Point& Best() const { return best_.point; }

  // Every point that is judged may become the answer.
  Candidate Judge(Point point) {
    const double worth = acquisition_->Worth(Encode(*space_, point), nullptr);
    Candidate candidate{.point = std::move(point), .worth = std::isnan(worth) ? -HUGE_VAL : worth};
    if (candidate.worth > best_.worth && !used_->contains(candidate.point)) best_ = candidate;
    if (best_.point.empty()) best_.point = candidate.point;
    return candidate;
  }

  // A few parameters are moved, by anything from a nudge to a leap.
  Point Mutated(Point point) const {
    const double reach = std::pow(10, -0.3 - (2 * random_->Uniform()));
    const double share = std::max(random_->Uniform(), 1.0 / static_cast<double>(point.size()));
    for (size_t i = 0; i < point.size(); ++i) {
      const Parameter& parameter = (*space_)[i];
      const std::optional<double> value = point[i];
      if (!value || random_->Uniform() > share) continue;
      if (parameter.kind != Kind::kCategorical) {
        point[i] = parameter.FromUnit(parameter.ToUnit(*value) + (reach * random_->Normal()));
      } else if (random_->Uniform() < 0.3) {
        point[i].reset();
      }
    }
    return Whole(std::move(point));
  }

  void Climb(Candidate candidate) {
    constexpr int kRounds = 3;
    for (int round = 0; round < kRounds; ++round) {
      Candidate slid = Judge(Slid(candidate.point, /*only_doubles=*/round > 0));
      if (slid.worth > candidate.worth) candidate = std::move(slid);
      if (!Step(candidate) && (round > 0 || !HasSteps())) return;
    }
  }

 private:
  Point Whole(Point point) const {
    return Completed(*space_, std::move(point),
                     [&](size_t i) { return (*space_)[i].Draw(*random_); });
  }

  bool HasSteps() const {
    return std::ranges::any_of(
        *space_, [](const Parameter& parameter) { return parameter.kind != Kind::kDouble; });
  }

  // Follows the gradient. Integers and listed numbers slide too, and are then rounded.
  Point Slid(Point point, bool only_doubles) const {
    Vector x = Encode(*space_, point);
    Descent descent{
        .lower = x, .upper = x, .first_step = 0.05, .most_evaluations = 40, .tolerance = 1e-3};
    std::vector<Index> moving;
    for (Index i = 0; i < x.size(); ++i) {
      const Parameter& parameter = (*space_)[i];
      if (!point[i] || !slides_[i] || (only_doubles && parameter.kind != Kind::kDouble)) continue;
      moving.push_back(i);
      descent.lower[i] = parameter.ToUnit(parameter.FromUnit(0));
      descent.upper[i] = parameter.ToUnit(parameter.FromUnit(1));
    }
    if (moving.empty()) return point;
    Minimise(
        [&](const Vector& place, Vector& gradient) {
          const double worth = acquisition_->Worth(place, &gradient);
          gradient = -gradient;
          return -worth;
        },
        descent, x);
    for (const Index i : moving) point[i] = (*space_)[i].FromUnit(x[i]);
    return point;
  }

  std::vector<double> Alternatives(const Parameter& parameter, double value) const {
    constexpr size_t kMaxCategories = 12;
    std::vector<double> values;
    if (parameter.kind == Kind::kDouble || parameter.pinned) return values;
    if (parameter.kind != Kind::kCategorical) {
      for (const int sign : {-1, 1}) {
        if (const std::optional<double> next = parameter.Beside(value, sign))
          values.push_back(*next);
      }
    } else if (parameter.values.size() <= kMaxCategories) {
      values = parameter.values;
    } else {
      while (values.size() < kMaxCategories) values.push_back(parameter.Draw(*random_));
    }
    std::erase(values, value);
    return values;
  }

  // Changes one parameter at a time. Says whether that gained anything.
  bool Step(Candidate& candidate) {
    const double before = candidate.worth;
    for (size_t i = 0; i < space_->size(); ++i) {
      const std::optional<double> value = candidate.point[i];
      if (!value) continue;
      for (const double alternative : Alternatives((*space_)[i], *value)) {
        Point changed = candidate.point;
        changed[i] = alternative;
        Candidate next = Judge(Whole(std::move(changed)));
        if (next.worth > candidate.worth) candidate = std::move(next);
      }
    }
    return candidate.worth > before;
  }

  const Space* space_;
  const Acquisition* acquisition_;
  const PointSet* used_;
  Random* random_;
  // A parent moves only by steps, since its children come and go with it.
  std::vector<bool> slides_;
  Candidate best_;
};

}  // namespace

Axes AxesOf(const Space& space) {
  Axes axes;
  for (const Parameter& parameter : space) axes.push_back(parameter.kind == Kind::kCategorical);
  return axes;
}

Vector Encode(const Space& space, const Point& point) {
  Vector x(space.size());
  for (Index i = 0; i < x.size(); ++i) {
    const std::optional<double>& value = point[i];
    if (space[i].kind == Kind::kCategorical) {
      x[i] = value.value_or(-1);
    } else {
      x[i] = value ? space[i].ToUnit(*value) : 0.5;
    }
  }
  return x;
}

Point MostWorthwhile(const Space& space, const Acquisition& acquisition,
                     const std::vector<Point>& leaders, const PointSet& used, double effort,
                     Random& random) {
  const int samples = static_cast<int>(std::ceil(64 * effort));
  const int climbs = static_cast<int>(std::ceil(3 * effort));
  Climber climber(space, acquisition, used, random);
  // Each climb starts from the best of its own samples, so that they do not all start on one hill.
  const auto climb_from_best = [&](const auto& sample) {
    Candidate start = climber.Judge(sample());
    for (int i = 1; i < samples; ++i) {
      Candidate other = climber.Judge(sample());
      if (other.worth > start.worth) start = std::move(other);
    }
    climber.Climb(std::move(start));
  };
  for (int climb = 0; climb < climbs; ++climb) {
    climb_from_best([&] { return DrawPoint(space, random); });
    climb_from_best(
        [&] { return climber.Mutated(leaders[climb == 0 ? 0 : random.Below(leaders.size())]); });
  }
  return climber.Best();
}

}  // namespace shunter::search
