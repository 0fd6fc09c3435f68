#pragma once

#include <cstdint>

#include "api/spec/job_file.h"

// The rules for renting Google's machines and images. They bind only a job that goes to Vertex.
namespace shunter::spec {

enum class Destination : uint8_t {
  // What Vertex would refuse is a warning, and its other rules go unsaid.
  kOwnMachines,
  // The job is only being checked, and may go to either.
  kUnknown,
  kVertex,
};

void CheckRental(Destination destination, JobDraft& draft);

// Chooses flex-start for a job whose machines Google does not rent on demand, if the job names no
// other way to get them and meets its conditions. Says whether it did.
bool ChooseFlexStartIfNeeded(vertex::CustomJobSpec& spec);

}  // namespace shunter::spec
