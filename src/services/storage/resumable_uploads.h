#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "api/auth/grant.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "net/http/message.h"
#include "services/storage/buckets.h"
#include "services/storage/errors.h"
#include "services/storage/upload_order.h"

namespace shunter::storage {

// Uploads that come in pieces. A session is on disk, so it goes on after a restart of the service,
// and lasts for a week after its last piece. Thread-safe.
class ResumableUploads {
 public:
  ResumableUploads(std::string sessions_folder, const Buckets* buckets, ObjectStore* objects)
      : folder_(std::move(sessions_folder)), buckets_(buckets), objects_(objects) {}

  // Returns the session's id. `member` names the team's token that the request rested on, if any.
  StatusOr<std::string> Begin(const UploadOrder& order, Api api, const std::string& member);
  // Who began a session, and when. As on Google, its id stands for that request's credential.
  // Nothing if there is no such session, or one of a version that did not record this.
  std::optional<auth::Grant> GrantOf(const std::string& id) const;
  // "" if there is no such session.
  std::string BucketOf(const std::string& id) const;
  // Takes a piece, answers a query of progress, or, for DELETE, drops the session.
  StatusOr<http::Response> Continue(const std::string& id, const http::Request& request);

  struct Freed {
    int64_t count = 0;
    int64_t bytes = 0;
  };
  // Removes the uploads that have had no request since `cutoff`, or for a week.
  Freed DropAbandoned(Nanos cutoff, bool dry_run);
  // Removes those that have had none for a week, but looks at most once an hour.
  void DropExpired();

 private:
  struct Session {
    std::timed_mutex in_use;
    UploadOrder order;
    Api api = Api::kJson;
    auth::Grant grant;
    std::string content_path;
    // By which the content is known once it has been moved. 0 in a session of the first release.
    int64_t content_inode = 0;
    // Opened on first use, and closed when the session has been left alone.
    std::unique_ptr<StagedFile> content;
    // Once the object is made, its resource, or the headers that the XML API answers with. A client
    // whose last answer was lost asks again.
    Json result;
    bool dropped = false;
    Nanos last_used = 0;
  };

  std::string FileOf(const std::string& id) const;
  Status Save(const std::string& id, const Session& session) const;
  StatusOr<std::shared_ptr<Session>> Load(const std::string& id) const;
  StatusOr<std::shared_ptr<Session>> Find(const std::string& id);
  void ForgetIdleSessions() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Status Receive(const std::string& id, Session& session, int64_t first, http::Reader& body) const;
  static http::Response Result(const Session& session);
  StatusOr<http::Response> Finish(const std::string& id, Session& session,
                                  const http::Request& request);
  bool WasMoved(const Session& session) const;
  // For a session whose content was moved into the bucket just before the service was killed.
  StatusOr<Object> FindPublished(const Session& session) const;
  http::Response Conclude(const std::string& id, Session& session, const Object& object,
                          const http::Request& request) const;
  void Drop(const std::string& id, Session& session) const;

  std::string folder_;
  const Buckets* buckets_;
  ObjectStore* objects_;
  Mutex mutex_;
  std::map<std::string, std::shared_ptr<Session>> sessions_ ABSL_GUARDED_BY(mutex_);
  std::atomic<Nanos> last_sweep_ = 0;
};

}  // namespace shunter::storage
