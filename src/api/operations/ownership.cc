#include "api/operations/ownership.h"

#include "api/store/owners.h"

namespace shunter::operations {

Status AuthorizeOwner(const store::Snapshot& snapshot, const rpc::Caller& caller,
                      std::string_view verb, const std::string& name) {
  ASSIGN_OR_RETURN(std::string owner, store::OwnerOf(snapshot, name));
  return rpc::Authorize(caller, {.allowed = rpc::Allowed::kOwner,
                                 .what = Format("{} {}", verb, name),
                                 .owner = std::move(owner)});
}

}  // namespace shunter::operations
