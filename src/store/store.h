#pragma once

#include <google/protobuf/message.h>

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "store/connection.h"

namespace shunter::store {

// Which resources to go through, and in what order.
struct Range {
  std::string collection;
  // In `collection`, `*` stands for any text.
  bool is_pattern = false;
  bool oldest_first = false;
  // The position to begin at.
  std::optional<int64_t> from;
};

// A resource is a message with a `name`. Its collection is that name up to the last slash.
class Snapshot {
 public:
  explicit Snapshot(Connection* connection) : connection_(connection) {}

  // NOT_FOUND if there is none.
  template <typename Resource>
  StatusOr<Resource> Get(std::string_view name) const {
    Resource resource;
    RETURN_IF_ERROR(Load(name, resource));
    return resource;
  }

  // Loads each resource of `range` into `resource` and calls `visit` with its position, until
  // `visit` returns false.
  Status Scan(const Range& range, google::protobuf::Message& resource,
              const std::function<bool(int64_t)>& visit) const;

  // Oldest first.
  template <typename Resource>
  StatusOr<std::vector<Resource>> All(const std::string& collection) const {
    std::vector<Resource> all;
    Resource resource;
    RETURN_IF_ERROR(Scan({.collection = collection, .oldest_first = true}, resource, [&](int64_t) {
      all.push_back(std::exchange(resource, {}));
      return true;
    }));
    return all;
  }

 protected:
  Connection* Sql() const { return connection_; }

 private:
  Status Load(std::string_view name, google::protobuf::Message& resource) const;

  Connection* connection_;
};

class Transaction : public Snapshot {
 public:
  using Snapshot::Snapshot;

  // Adds or replaces. A replaced resource keeps its position.
  Status Put(const google::protobuf::Message& resource);
  // OK if there is none.
  Status Delete(std::string_view name);
  // Deletes every resource whose name is `name`, a slash and more.
  Status DeleteBelow(std::string_view name);
};

// Protocol buffers in SQLite. Thread-safe. One process opens it at a time.
class Store {
 public:
  // Makes the database, or migrates one from an earlier version.
  static StatusOr<std::unique_ptr<Store>> Open(const std::string& path);

  // `read` sees one consistent state, and does not hold up writers.
  Status Read(const std::function<Status(const Snapshot&)>& read);
  // When this returns OK the changes are on disk; if `write` fails none of them is made. Writes
  // that arrive together share one commit, so `write` may run on another thread.
  Status Write(const std::function<Status(Transaction&)>& write);

  template <typename Resource>
  StatusOr<Resource> Get(std::string_view name) {
    StatusOr<Resource> resource;
    RETURN_IF_ERROR(Read([&](const Snapshot& snapshot) {
      resource = snapshot.Get<Resource>(name);
      return OkStatus();
    }));
    return resource;
  }

 private:
  struct PendingWrite {
    const std::function<Status(Transaction&)>* write;
    Status result;
    bool done = false;
  };

  Status Commit(const std::vector<PendingWrite*>& batch);

  std::string path_;
  std::unique_ptr<Connection> writer_;

  std::mutex mutex_;
  std::condition_variable committed_;
  std::vector<PendingWrite*> pending_;
  bool committing_ = false;
  std::vector<std::unique_ptr<Connection>> idle_readers_;
};

}  // namespace shunter::store
