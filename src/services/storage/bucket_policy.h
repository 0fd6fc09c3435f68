#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "services/storage/buckets.h"

// A bucket's owner and privacy, in the forms that Google's clients know. Its IAM policy has two
// bindings: one names the owner, and the other, which a private bucket lacks, lets in all members.
namespace shunter::storage {

Json PolicyOf(const std::string& bucket, const Buckets::Owner& owner);
// What `policy` makes of a bucket that is `before`. One that could not be kept to is refused.
StatusOr<Buckets::Owner> OwnerByPolicy(const Json& policy, const Buckets::Owner& before);

// What a predefined ACL of a bucket says, if anything: only `private` keeps out the project.
std::optional<bool> IsPrivateAcl(std::string_view name);

}  // namespace shunter::storage
