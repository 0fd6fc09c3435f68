#pragma once

#include <optional>
#include <string>

#include "client/connection.h"
#include "client/credentials.h"

namespace shunter::client {

// The whole URL at Google of an API's path. Vertex has a host for each region.
std::string GoogleUrl(const std::string& path);
// The page of Google's console for a job's resource name.
std::string ConsoleLink(const std::string& job_name);

// Google's own service, by the shell's proxy and trusted roots. It renews its token and backs off.
class GoogleConnection final : public Connection {
 public:
  // Without credentials it can read public buckets. `notify`, which may be null, hears of waits.
  GoogleConnection(std::optional<Credentials> credentials, Notifier notify)
      : credentials_(std::move(credentials)),
        notify_(std::move(notify)),
        http_(http::NetworkOfShell()) {}

  StatusOr<http::ClientResponse> Send(http::ClientRequest request) override;
  bool IsGoogle() const override { return true; }
  Nanos Now() const override { return NowNanos() + clock_offset_; }

 private:
  StatusOr<http::ClientResponse> SendWithToken(http::ClientRequest request);

  std::optional<Credentials> credentials_;
  Notifier notify_;
  http::Client http_;
  Nanos clock_offset_ = 0;
};

}  // namespace shunter::client
