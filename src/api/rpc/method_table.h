#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/status.h"
#include "google/rpc/status.pb.h"

namespace shunter::rpc {

// Who made a request, as far as its token tells.
struct Caller {
  // The shell whose software the caller's jobs run on; empty for the service's own.
  std::string shell;
  // The name of the caller's token, if it has one.
  std::string member;
  // The credentials that came with this request, for the job that it submits.
  StringMap secrets;
  // If the caller is a job: the replica that its credentials name, if they name one.
  std::string replica;
  // The member's token was made with `--admin`. Its jobs, keys and signed URLs do not inherit that.
  bool admin = false;

  // The service's own user is one too.
  bool IsAdministrator() const { return admin || member.empty(); }
};

// Who may do something.
enum class Allowed : uint8_t { kAdministrators, kOwner, kMembers };

// What a caller asks to do.
struct Act {
  Allowed allowed = Allowed::kAdministrators;
  // It completes "ada may not ...", as "cancel the job 123" does.
  std::string what;
  // For kOwner: the member who owns it, or "" for the service's own user.
  std::string owner;
};

// The one function that decides what a caller may do. PERMISSION_DENIED says whose the thing is.
// Administrators may do all.
Status Authorize(const Caller& caller, const Act& act);

// Takes the value of an Authorization header.
using Authenticator = std::function<StatusOr<Caller>(std::string_view)>;

// The methods behind both gRPC and REST. Fill it before serving; it is then safe to share.
//
// Give each new method a row in server/method_rules.cc, which says who may call it. Without one,
// Get* and List* are for all members, and any other is for administrators and fails a test. What a
// method stores under "projects/" becomes the caller's by itself: see api/store/owners.h.
class MethodTable {
 public:
  using MessagePointer = std::unique_ptr<google::protobuf::Message>;

  // The endless answer of a streaming method. It gives the next message, or null without waiting if
  // there is none yet. Only a failed write shows that a client has left, so it must give a message
  // every few seconds, if only an empty one.
  using Feed = std::function<StatusOr<MessagePointer>()>;
  // A feed that had nothing is asked again after this long.
  static constexpr Nanos kFeedPause = 100 * kMillisecond;

  // Exactly one of `call` and `open_feed` is set.
  struct Method {
    const google::protobuf::Message* request_prototype = nullptr;
    std::function<StatusOr<MessagePointer>(const Caller&, const google::protobuf::Message&)> call;
    std::function<StatusOr<Feed>(const Caller&, const google::protobuf::Message&)> open_feed;
  };

  // `name` is "package.Service/Method". `handler` takes a Caller and a Request, and returns a
  // StatusOr of the response.
  template <typename Request, typename Handler>
  void Add(const std::string& name, const Handler& handler) {
    methods_[name] = {
        .request_prototype = &Request::default_instance(),
        .call = [handler](const Caller& caller,
                          const google::protobuf::Message& request) -> StatusOr<MessagePointer> {
          ASSIGN_OR_RETURN(auto response, handler(caller, static_cast<const Request&>(request)));
          return std::make_unique<decltype(response)>(std::move(response));
        }};
  }

  // The same for a function that takes a copy of `parts` in place of the caller.
  template <typename Parts, typename Request, typename Response>
  void Bind(const std::string& name, StatusOr<Response> (*function)(const Parts&, const Request&),
            const Parts& parts) {
    Add<Request>(name, [function, parts](const Caller&, const Request& request) {
      return function(parts, request);
    });
  }

  // For a streaming method. `open` takes the call's first Request, and returns a StatusOr of a
  // Feed.
  template <typename Request, typename Opener>
  void AddFeed(const std::string& name, const Opener& open) {
    methods_[name] = {.request_prototype = &Request::default_instance(),
                      .open_feed = [open](const Caller&, const google::protobuf::Message& request) {
                        return open(static_cast<const Request&>(request));
                      }};
  }

  // UNIMPLEMENTED, with the name, for a method that is not built. `v1beta1` means `v1`.
  StatusOr<const Method*> Find(std::string_view name) const;
  // The full names of the services that have a method here.
  Strings Services() const;
  // For putting a check before each method.
  std::map<std::string, Method, std::less<>>& All() { return methods_; }
  const std::map<std::string, Method, std::less<>>& All() const { return methods_; }

 private:
  std::map<std::string, Method, std::less<>> methods_;
};

// Attaches a google.rpc detail, such as BadRequest, for clients to unpack.
void AddDetail(Status& status, const google::protobuf::Message& detail);
google::rpc::Status ToProto(const Status& status);

}  // namespace shunter::rpc
