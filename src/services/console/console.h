#pragma once

#include <functional>
#include <string>

#include "api/rpc/method_table.h"
#include "net/http/message.h"
#include "services/console/curve_cache.h"
#include "services/console/job_list.h"
#include "services/console/parts.h"
#include "services/console/tab_socket.h"
#include "services/console/tickets.h"
#include "services/console/usage_cache.h"

// The web console: its files, and the routes under /shunter/v1/console/ that only its pages call.
namespace shunter::console {

// Thread-safe.
class Console {
 public:
  // The way into the service, for the requests that the console makes on a page's behalf.
  struct Entrance {
    rpc::Authenticator authenticate;
    // Answers any request. A service that is stopping then waits until the thread's connection has
    // sent the answer, or the thread has called `release`.
    std::function<http::Response(const http::Request&)> route;
    std::function<void()> release;
  };

  Console(Parts parts, Entrance entrance);

  // The pages hold no data, a ticket is its own proof, and a tab's socket begins with its token. So
  // these need none in a header.
  static bool ServesAnyone(const http::Request& request);
  http::Response AnswerAnyone(const http::Request& request);
  static bool Serves(const http::Request& request);
  // For a caller whose token is good. It may wait for some seconds.
  http::Response Answer(const rpc::Caller& caller, const http::Request& request);

  // Frees what nobody has looked at lately.
  void Tidy() {
    curves_.DropIdle();
    usage_.DropIdle();
    jobs_.DropIdle();
  }

 private:
  StatusOr<http::Response> Route(const rpc::Caller& caller, const http::Request& request);
  StatusOr<http::Response> Redeem(const std::string& id, bool to_sign_in);
  SocketParts MakeSocketParts();

  Parts parts_;
  const Entrance entrance_;
  Tickets tickets_;
  CurveCache curves_;
  UsageCache usage_;
  JobList jobs_{parts_};
  const SocketParts socket_parts_;
};

}  // namespace shunter::console
