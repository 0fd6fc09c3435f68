#pragma once

#include <functional>
#include <string>

#include "api/rpc/method_table.h"
#include "api/store/store.h"

// The checks that method_rules.cc names. Each finds out whose things a request would change, and
// asks rpc::Authorize() about every one.
namespace shunter::server {

struct CheckedCall {
  const store::Snapshot& snapshot;
  const rpc::Caller& caller;
  const google::protobuf::Message& request;
};
using OwnerCheck = std::function<Status(const CheckedCall&)>;

// `field` is a path such as "artifact.name", and may lead through lists. What it names must exist.
OwnerCheck Owns(std::string verb, std::string field);
// For an update that makes what is missing.
OwnerCheck OwnsOrAdds(std::string field);
// For deleting `name`, with which all in those collections below it would go.
OwnerCheck OwnsWithAll(Strings collections);

// These are each for one method.
Status OwnsParentModel(const CheckedCall& call);
Status MayAddBoard(const CheckedCall& call);
Status MayUpdateBoard(const CheckedCall& call);
Status OwnsRunsOfNewSeries(const CheckedCall& call);
Status MayUpdateContext(const CheckedCall& call);
Status MayAddChildren(const CheckedCall& call);
Status OwnsJobsOfEntries(const CheckedCall& call);

}  // namespace shunter::server
