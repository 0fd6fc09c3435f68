#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "base/status.h"
#include "net/http/stream.h"

namespace shunter::http {

// The server's end of a TLS connection.
class TlsStream final : public Stream {
 public:
  TlsStream(std::shared_ptr<SSL> connection, int socket)
      : connection_(std::move(connection)), socket_(socket) {}
  ~TlsStream() override;

  bool IsTls() const override { return true; }
  StatusOr<size_t> Read(std::span<char> buffer) override;
  Status Write(std::string_view bytes) override;
  int SocketToWaitFor() const override;

  bool SpeaksHttp2() const;
  // Copies between this stream and the socket `plain` until either ends.
  void Splice(int plain);

 private:
  std::shared_ptr<SSL> connection_;
  int socket_;
};

// Thread-safe.
class TlsServer {
 public:
  // The certificate may be followed by its chain.
  static StatusOr<TlsServer> Create(const std::string& certificate_pem, const std::string& key_pem);

  // Agrees on HTTP/2 only with a client that offers nothing else, which is to say gRPC.
  StatusOr<std::unique_ptr<TlsStream>> Handshake(int socket) const;

 private:
  std::shared_ptr<SSL_CTX> context_;
};

}  // namespace shunter::http
