#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "reduce/loop.h"

namespace shunter::reduce {

// A connection that carries JSON objects, one on each line.
class Notes {
 public:
  Notes(Task& owner, Fd connection) : socket_(owner, std::move(connection)) {}

  // Adds the notes that have arrived to `notes`. True if any byte did.
  bool Receive(std::vector<Json>& notes);
  void Send(const Json& note);
  // Sends what a full socket held back. True once nothing is left that could be sent.
  bool Flush();

  bool Ended() const { return socket_.Ended(); }

 private:
  Socket socket_;
  std::string unread_;
  std::string unsent_;
};

}  // namespace shunter::reduce
