#pragma once

#include <string>
#include <vector>

#include "api/rpc/method_table.h"
#include "api/rpc/path_template.h"
#include "net/http/message.h"

namespace shunter::rpc {

// Serves a method table as JSON over HTTP, on the routes that the protos' annotations give.
class RestGateway {
 public:
  explicit RestGateway(const MethodTable* methods);

  // For a route that Google declares outside the protos. Call it before serving.
  void AddRoute(std::string http_method, std::string_view path, std::string method,
                std::string body_field = "");

  http::Response Handle(const Caller& caller, const http::Request& request) const;

 private:
  struct Route {
    std::string http_method;
    PathTemplate path;
    std::string method;
    // The request field that the body fills: `*` for the whole request, empty for no body.
    std::string body_field;
  };

  StatusOr<http::Response> Call(const Caller& caller, const http::Request& request) const;

  const MethodTable* methods_;
  std::vector<Route> routes_;
};

}  // namespace shunter::rpc
