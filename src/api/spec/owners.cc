#include "api/spec/owners.h"

namespace shunter::spec {

std::string OwnerOf(const vertex::CustomJob& job) {
  const auto label = job.labels().find(std::string(kSubmitterLabel));
  return label == job.labels().end() ? "" : label->second;
}

std::optional<std::string> CancellerOf(const vertex::CustomJob& job) {
  const auto label = job.labels().find(std::string(kCancellerLabel));
  return label == job.labels().end() ? std::nullopt : std::optional(label->second);
}

void RecordCanceller(const std::string& member, vertex::CustomJob& job) {
  if (!member.empty() || !OwnerOf(job).empty())
    job.mutable_labels()->insert({std::string(kCancellerLabel), member});
}

// No member's name has a dot.
std::string CodeFolderOf(const std::string& member) {
  return member.empty() ? "service.user" : member;
}

}  // namespace shunter::spec
