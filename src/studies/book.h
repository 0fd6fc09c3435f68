#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "proto/records.pb.h"
#include "spec/study_shape.h"
#include "store/store.h"

namespace shunter::studies {

// A search and its trials, whether a Vizier study owns them or a tuning job does. The trials are
// stored below the owner's name.
struct Book {
  static Book New(const std::string& owner, const vertex::StudySpec& spec);
  // Without the trials.
  static StatusOr<Book> Open(const store::Snapshot& snapshot, const std::string& owner,
                             const vertex::StudySpec& spec);
  Status LoadTrials(const store::Snapshot& snapshot);

  // A REQUESTED trial with the next id.
  vertex::Trial& Add(spec::TrialParameters parameters);
  // Adds up to `count` trials that the algorithm chooses from `space`, which is the problem's or a
  // part of it. Returns how many.
  size_t AddSuggestions(size_t count, std::string_view seed, const search::Space& space);

  std::string owner;
  vertex::StudySpec spec;
  search::Problem problem;
  StudyRun run;
  // By id.
  std::vector<vertex::Trial> trials;
};

std::string TrialsOf(const std::string& owner);
std::string RunOf(const std::string& owner);

}  // namespace shunter::studies
