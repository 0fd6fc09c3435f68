#pragma once

#include <string>

#include "api/rpc/method_table.h"
#include "api/store/store.h"
#include "base/recent_cache.h"
#include "base/status.h"
#include "net/http/message.h"

namespace shunter::projects {

// Every project exists. This remembers the ids that callers have used, so that a number can be
// turned back into its id. Thread-safe.
class Projects {
 public:
  explicit Projects(store::Store* store) : store_(store) {}

  // Takes an id or a number. A number whose id was never seen is its own id.
  StatusOr<std::string> IdOf(const std::string& project);
  // As IdOf(), and remembers an id.
  StatusOr<std::string> Use(const std::string& project);

  // Resource Manager's GetProject, as the SDK calls it (v3) and as gcloud does (v1).
  void AddMethods(rpc::MethodTable& methods);
  static bool IsVersion1Request(const http::Request& request);
  http::Response AnswerVersion1(const http::Request& request);

 private:
  store::Store* store_;
  // Some of the ids that are stored, which are never deleted.
  RecentCache<bool> stored_{16};
};

}  // namespace shunter::projects
