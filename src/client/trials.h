#pragma once

#include <string>
#include <vector>

#include "client/job_client.h"

namespace shunter::client {

struct Search {
  vertex::StudySpec spec;
  std::vector<vertex::Trial> trials;
};

// That of a tuning job, named as for JobClient::Find(), or else of a Vizier study.
StatusOr<Search> FindSearch(JobClient& jobs, const std::string& reference);

}  // namespace shunter::client
