#include "search/warp.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace shunter::search {

Warp::Warp(const Vector& losses, double good_bend, double bad_bend) : least_(losses.minCoeff()) {
  std::vector<double> gaps;
  for (const double loss : losses) {
    if (loss > least_) gaps.push_back(loss - least_);
  }
  if (gaps.empty()) {
    mean_ = Bent(0);
    return;
  }
  range_ = std::ranges::max(gaps);
  const auto median = gaps.begin() + ((std::ssize(gaps) - 1) / 2);
  std::ranges::nth_element(gaps, median);
  a_ = std::max(*median / range_ * std::exp(good_bend), 1e-300);
  b_ = std::exp(bad_bend);

  const Vector units = (losses.array() - least_) / range_;
  const Vector bent = units.unaryExpr([&](double unit) { return Bent(unit); });
  mean_ = bent.mean();
  deviation_ = std::sqrt((bent.array() - mean_).square().mean());
  for (const double unit : units) log_jacobian_ += std::log(Slope(unit) / deviation_);
}

double Warp::Bent(double unit) const { return std::log((unit + a_) / (1 - unit + b_)); }

double Warp::Slope(double unit) const { return (1 / (unit + a_)) + (1 / (1 - unit + b_)); }

double Warp::operator()(double loss) const {
  constexpr double kFar = 1e6;
  const double unit = (loss - least_) / range_;
  const double inside = std::clamp(unit, 0.0, 1.0);
  const double beyond = unit == inside ? 0 : (unit - inside) * Slope(inside);
  return std::clamp((Bent(inside) + beyond - mean_) / deviation_, -kFar, kFar);
}

Vector Warp::operator()(const Vector& losses) const {
  return losses.unaryExpr([this](double loss) { return (*this)(loss); });
}

Vector Warp::Variances(const Vector& losses, const Vector& deviations) const {
  return losses.binaryExpr(deviations, [this](double loss, double deviation) {
    constexpr double kWidest = 100;
    if (deviation == 0) return 0.0;
    const double slope = Slope(std::clamp((loss - least_) / range_, 0.0, 1.0)) / deviation_;
    const double warped = std::min(slope * (deviation / range_), kWidest);
    return warped * warped;
  });
}

}  // namespace shunter::search
