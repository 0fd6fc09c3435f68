#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "api/rpc/method_table.h"
#include "base/clock.h"
#include "base/file.h"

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

  // From now on new calls get UNAVAILABLE, which tells a client that nothing was done.
  void RefuseNewCalls() { calls_.refused = true; }
  // Whether a call is under way, or has ended so lately that its answer may still be in a buffer.
  bool IsBusy() const;

 private:
  class Server;
  struct Calls {
    std::atomic<bool> refused = false;
    std::atomic<int> under_way = 0;
    std::atomic<Nanos> last_end = 0;
  };

  const MethodTable* methods_;
  Authenticator authenticate_;
  Calls calls_;
  std::once_flag started_;
  std::unique_ptr<Server> server_;
};

}  // namespace shunter::rpc
