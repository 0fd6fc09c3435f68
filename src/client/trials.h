#pragma once

#include <set>
#include <string>
#include <vector>

#include "client/job_client.h"

namespace shunter::client {

struct Search {
  // Of the job or the study.
  std::string name;
  vertex::StudySpec spec;
  std::vector<vertex::Trial> trials;
  bool is_nas = false;
  // The trials of a NAS job's second stage.
  std::vector<vertex::Trial> retrained;
};

// Of a tuning or NAS job that is whole.
Search SearchOf(const spec::AnyJob& job);
// That of such a job, named as for JobClient::Find(), or else of a Vizier study.
StatusOr<Search> FindSearch(JobClient& jobs, const std::string& reference);

// The ids of those that were stopped early. Google does not tell.
StatusOr<std::set<std::string>> StoppedTrialsOf(Connection& connection, const Search& search);

}  // namespace shunter::client
