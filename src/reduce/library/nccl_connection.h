#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"

namespace shunter::reduce::nccl {

class Connection;

struct Message {
  Connection* connection = nullptr;
  std::byte* data = nullptr;
  uint32_t capacity = 0;
  uint32_t size = 0;
  // Of the bytes that the first socket carries.
  size_t moved = 0;
  // The first socket is done with it, and the helpers have the rest.
  bool is_dealt = false;
  std::atomic<int> pieces_left = 0;
};

// One direction between two ranks. Messages are matched in the order posted.
//
// The first socket carries each message's size in four bytes, and is polled by the caller's thread.
// If there are no others, or the message is small, its bytes follow there. Otherwise they are dealt
// in pieces to the other sockets in turn, which helper threads serve.
class Connection {
 public:
  // `threads` is 0 if there is one socket.
  Connection(std::vector<Fd> sockets, size_t threads, bool sends);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // For a receive, `size` is the most that may come.
  Message* Post(void* data, int size);
  // Moves what can be moved without waiting, and says whether `message` is done.
  bool Advance(const Message& message);
  void Forget(const Message* message);

 private:
  class Helper;

  bool IsSpread(const Message& message) const;
  bool AdvanceOnFirstSocket(Message& message);
  void Deal(Message& message);

  std::vector<Fd> sockets_;
  bool sends_;
  std::string peer_;
  std::list<Message> messages_;
  // Both ends count the pieces, and so agree on the socket of each.
  size_t pieces_dealt_ = 0;
  // Last, so that their threads end before the sockets and messages go.
  std::vector<std::unique_ptr<Helper>> helpers_;
};

}  // namespace shunter::reduce::nccl
