#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/spec/any_job.h"

// Whose a job is. A member is named as its token is, and "" is the service's own user.
namespace shunter::spec {

std::string OwnerOf(const vertex::CustomJob& job);
// Nothing if nobody has cancelled it, or if the service's own user has cancelled a job of theirs.
std::optional<std::string> CancellerOf(const vertex::CustomJob& job);
// Only the first counts.
void RecordCanceller(const std::string& member, vertex::CustomJob& job);

// On a team's service `shunter run` keeps its packages here. All may read them, and each member
// writes only to a folder of their own.
inline constexpr std::string_view kCodeBucket = "shunter-code";
// With no final slash.
std::string CodeFolderOf(const std::string& member);

}  // namespace shunter::spec
