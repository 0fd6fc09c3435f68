#pragma once

#include <set>
#include <string>
#include <vector>

#include "api/spec/study_shape.h"
#include "client/trials.h"

// Trials as rows, and in a few words.
namespace shunter::cli {

struct TrialTable {
  TrialTable(const vertex::StudySpec& study, const std::vector<vertex::Trial>& all);

  // Each has a heading and then a row for each of `indexes`. The first is for people, so its
  // numbers are rounded; the second is for programs.
  std::vector<Strings> Rows(const std::vector<size_t>& indexes) const;
  std::string Csv(const std::vector<size_t>& indexes) const;

  std::vector<size_t> Everything() const;
  // "trial 3, with score=9, at width=3", or the trials of a Pareto front; "" if there is none yet.
  std::string DescribeBest() const;
  // "width=3 rate=0.0123456789", with all their digits.
  std::string DescribeParameters(const vertex::Trial& trial) const;

  const vertex::StudySpec* spec;
  const std::vector<vertex::Trial>* trials;
  std::vector<size_t> best;
  // The ids of the trials that were stopped early, if that is known.
  std::set<std::string> stopped;
};

// "score=9 cost=0.25".
std::string DescribeMetrics(const vertex::Measurement& measurement);

// The chosen rows, and then those of a second stage.
Status PrintTrials(client::Connection& connection, const client::Search& search,
                   const std::vector<size_t>& indexes);

}  // namespace shunter::cli
