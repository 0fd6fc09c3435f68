#pragma once

#include <functional>
#include <string>

#include "net/http/message.h"
#include "services/console/curve_cache.h"
#include "services/console/job_list.h"
#include "services/console/parts.h"
#include "services/console/tickets.h"

// The web console: its files, and the routes under /shunter/v1/console/ that only its pages call.
namespace shunter::console {

// Thread-safe.
class Console {
 public:
  // `route` answers any request to the service.
  Console(Parts parts, std::function<http::Response(const http::Request&)> route);

  // The pages hold no data and a ticket is its own proof, so these need no token.
  static bool ServesAnyone(const http::Request& request);
  http::Response AnswerAnyone(const http::Request& request);
  static bool Serves(const http::Request& request);
  // For a caller whose token is good. It may wait for some seconds.
  http::Response Answer(const rpc::Caller& caller, const http::Request& request);

  // Frees what nobody has looked at lately.
  void Tidy() {
    curves_.DropIdle();
    jobs_.DropIdle();
  }

 private:
  StatusOr<http::Response> Route(const rpc::Caller& caller, const http::Request& request);
  StatusOr<http::Response> Redeem(const std::string& id, bool to_sign_in);

  Parts parts_;
  const std::function<http::Response(const http::Request&)> route_;
  Tickets tickets_;
  CurveCache curves_;
  JobList jobs_{parts_};
};

}  // namespace shunter::console
