#pragma once

#include <cstdint>
#include <string>

#include "base/clock.h"
#include "node/remote/protocol.h"

namespace shunter::remote {

// How much of one of the replica's files the service has. Most only grow, but a metric file is
// written anew for each report.
class SentFile {
 public:
  // The service's file already holds `base` bytes, of earlier attempts.
  SentFile(std::string name, std::string path, int64_t base)
      : name_(std::move(name)), path_(std::move(path)), base_(base) {}

  // What the service lacks, up to `budget` bytes, which it takes from that. The piece may be empty.
  Piece Next(size_t& budget);
  // The last piece reached the end of the file.
  bool IsCaughtUp() const { return caught_up_; }
  // Takes the size of the service's file after the last piece. False if it has lost a part.
  bool Confirm(int64_t size);

 private:
  const std::string name_;
  const std::string path_;
  int64_t base_;
  int64_t confirmed_ = 0;
  // The end of the last piece.
  int64_t offered_ = 0;
  // The last bytes that the service may have, and where they start. If the file no longer has them
  // there, it was written anew.
  std::string tail_;
  int64_t tail_start_ = 0;
  // Until the service has confirmed it, every piece replaces its file.
  bool rewritten_ = false;
  bool caught_up_ = true;
};

}  // namespace shunter::remote
