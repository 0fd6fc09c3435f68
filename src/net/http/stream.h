#pragma once

#include <span>
#include <string_view>

#include "base/status.h"
#include "net/http/message.h"

namespace shunter::http {

// A blocking connection, plain or in TLS. It does not own its socket.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  virtual bool IsTls() const = 0;
  // Returns 0 once the peer has closed.
  virtual StatusOr<size_t> Read(std::span<char> buffer) = 0;
  virtual Status Write(std::string_view bytes) = 0;
  // The socket that must be readable before Read() has anything, or -1 if it has something now.
  virtual int SocketToWaitFor() const { return -1; }
};

class PlainStream final : public Stream {
 public:
  explicit PlainStream(int socket) : socket_(socket) {}

  bool IsTls() const override { return false; }
  StatusOr<size_t> Read(std::span<char> buffer) override { return ReadSome(socket_, buffer); }
  Status Write(std::string_view bytes) override { return WriteAll(socket_, bytes); }
  int SocketToWaitFor() const override { return socket_; }

 private:
  int socket_;
};

}  // namespace shunter::http
