#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/spec/study_shape.h"
#include "api/store/store.h"
#include "proto/records.pb.h"
#include "search/curve.h"

namespace shunter::studies {

// A search and its trials, whether a Vizier study owns them or a tuning job does. The trials are
// stored below the owner's name.
struct StudyState {
  static StudyState New(const std::string& owner, const vertex::StudySpec& spec);
  // Without the trials.
  static StatusOr<StudyState> Open(const store::Snapshot& snapshot, const std::string& owner,
                                   const vertex::StudySpec& spec);
  Status LoadTrials(const store::Snapshot& snapshot);

  // A REQUESTED trial with the next id.
  vertex::Trial& Add(spec::TrialParameters parameters);
  vertex::Trial& AddAs(const std::string& id, spec::TrialParameters parameters);
  // Lets the algorithm know trials of an earlier search. It comes before any suggestion.
  void Inherit(const std::vector<vertex::Trial>& earlier);
  // Adds up to `count` trials that the algorithm chooses from `space`, which is the problem's or a
  // part of it. Returns how many.
  size_t AddSuggestions(size_t count, std::string_view seed, const search::Space& space);

  std::string owner;
  vertex::StudySpec spec;
  search::Problem problem;
  StudyRun run;
  // By id.
  std::vector<vertex::Trial> trials;
  // What the algorithm was last given, since reading parameters is slow: the inherited trials, and
  // then its own.
  std::vector<search::Trial> outcomes;
  search::History history;
  size_t inherited_count = 0;
  // For each metric, the curve of each of `trials` that has succeeded. UpdateCurves() keeps them.
  std::vector<std::vector<search::Curve>> curves;
};

std::string TrialsOf(const std::string& owner);
std::string RunOf(const std::string& owner);

}  // namespace shunter::studies
