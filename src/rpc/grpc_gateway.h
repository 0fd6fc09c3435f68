#pragma once

#include <memory>
#include <mutex>

#include "base/file.h"
#include "rpc/method_table.h"

namespace shunter::rpc {

// Serves a method table over gRPC, on connections that someone else accepted. It starts with the
// first of them, so a service that only the command line uses never pays for it.
class GrpcGateway {
 public:
  GrpcGateway(const MethodTable* methods, Authenticator authenticate);
  GrpcGateway(const GrpcGateway&) = delete;
  GrpcGateway& operator=(const GrpcGateway&) = delete;
  ~GrpcGateway();

  // Takes over a socket on which a client is about to speak plain HTTP/2. Thread-safe.
  void Adopt(Fd connection);

 private:
  class Server;

  const MethodTable* methods_;
  Authenticator authenticate_;
  std::once_flag started_;
  std::unique_ptr<Server> server_;
};

}  // namespace shunter::rpc
