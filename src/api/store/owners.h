#pragma once

#include <string>
#include <string_view>

#include "api/store/store.h"

// Who owns each resource below a project. An owner is a member's name, or "" for the service's own
// user, who also has all that earlier versions stored. It is written in the commit that first
// stores the resource, and goes in the one that deletes it.
namespace shunter::store {

// While it lives, the resources that this thread adds to a store become `member`'s.
class ActingFor {
 public:
  explicit ActingFor(std::string member);
  ActingFor(const ActingFor&) = delete;
  ActingFor& operator=(const ActingFor&) = delete;
  ~ActingFor();

  static const std::string& Member();

 private:
  std::string outer_;
};

// NOT_FOUND if there is no such resource.
StatusOr<std::string> OwnerOf(const Snapshot& snapshot, const std::string& name);
// The owner of each resource below `name` that is in a collection such as "runs", by its name.
StatusOr<StringMap> OwnersBelow(const Snapshot& snapshot, const std::string& name,
                                std::string_view collection);
Status SetOwner(Transaction& transaction, const std::string& name, const std::string& member);

// For the store's own code. The first is called before a resource is put.
Status RecordOwnerIfNew(Transaction& transaction, const std::string& name,
                        const google::protobuf::Message& resource);
// The name of the row that holds a resource's owner, or "" if it can have none.
std::string OwnerRowOf(std::string_view name);

}  // namespace shunter::store
