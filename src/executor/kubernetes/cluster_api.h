#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "executor/kubernetes/kubeconfig.h"

namespace shunter::executor {

// A cluster's API. In a path, {ns} stands for the namespace. Thread-safe.
//
// Errors: UNAVAILABLE for an outage, and for credentials that have stopped working, which somebody
// may renew; NOT_FOUND, ALREADY_EXISTS and PERMISSION_DENIED; RESOURCE_EXHAUSTED for a quota;
// OUT_OF_RANGE for a watch that is too far behind.
class ClusterApi {
 public:
  struct Options {
    Strings kubeconfig;
    std::string context;
    std::string name_space;
    MapReader read_file;
    std::function<void()> on_request;
  };

  explicit ClusterApi(Options options) : options_(std::move(options)) {}

  // "https://HOST, namespace NAME". It sends nothing.
  StatusOr<std::string> Where() const;
  // The server that requests go to now, or "" before the first.
  std::string Server();

  StatusOr<Json> Get(const std::string& path) { return Call("GET", path, ""); }
  // Page by page, with each item put through `take`. Returns the version to watch from.
  StatusOr<std::string> List(const std::string& path, const std::function<void(const Json&)>& take);
  // OK if it is there already.
  Status Create(const std::string& path, const Json& object);
  // With what it owns. OK if it is gone already.
  Status Delete(const std::string& path);
  // Returns when the server ends the watch. `path` has a query.
  Status Watch(const std::string& path, const std::function<Status(const Json&)>& on_event,
               const std::function<bool()>& give_up);

 private:
  struct Session {
    ClusterAccess access;
    std::vector<std::unique_ptr<http::Client>> idle;
  };

  StatusOr<Json> Call(const std::string& method, const std::string& path, std::string body);
  StatusOr<http::ClientResponse> Send(http::ClientRequest request);

  const Options options_;
  Mutex mutex_;
  std::shared_ptr<Session> session_ ABSL_GUARDED_BY(mutex_);
};

// The error that an object of the kind Status stands for.
Status ErrorIn(const Json& status, int http_status);

}  // namespace shunter::executor
