#pragma once

#include <vector>

namespace shunter::console {

// The values that one parameter had, trial by trial.
struct Column {
  // Equal numbers are one category, and their order means nothing.
  bool categorical = false;
  // NaN where it was not active.
  std::vector<double> values;
};

struct Importance {
  // For each parameter. They add up to 1, or are all 0 if the parameters explain no more than they
  // could by chance.
  std::vector<double> shares;
  // From 0 to 1: how much of the results' order all parameters together explain.
  double explained = 0;
};

// Each parameter's share in what decides the order of `results`.
//
// A forest of randomised trees is fitted to the results' ranks, so that one diverged trial does not
// decide. A parameter's weight is the error that is added on the trials that a tree has not seen
// when that parameter is shuffled. So it counts what a parameter does together with others, and
// gives nothing to one that merely has many values.
Importance ImportanceOf(std::vector<Column> columns, const std::vector<double>& results);

}  // namespace shunter::console
