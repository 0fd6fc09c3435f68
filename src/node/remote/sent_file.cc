#include "node/remote/sent_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/file.h"

namespace shunter::remote {
namespace {

constexpr size_t kTailSize = 16384;

}  // namespace

Piece SentFile::Next(size_t& budget) {
  offered_ = confirmed_;
  caught_up_ = true;
  // The job may have put a link or a pipe in the file's place.
  const StatusOr<Fd> file = Open(path_, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  struct stat info{};
  // An empty one is about to be filled again.
  if (!file.ok() || fstat(file->Get(), &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0)
    return {.name = name_, .offset = base_ + confirmed_};

  const auto unsent = static_cast<size_t>(std::max<int64_t>(info.st_size - confirmed_, 0));
  std::string data = ReadAt(file->Get(), confirmed_, std::min(unsent, budget)).value_or("");
  // After the read, so that bytes of two versions are never joined.
  if (ReadAt(file->Get(), tail_start_, tail_.size()).value_or(tail_) != tail_) {
    rewritten_ = true;
    base_ = confirmed_ = tail_start_ = 0;
    tail_.clear();
    return Next(budget);
  }
  caught_up_ = unsent <= budget;
  if (const size_t last = data.rfind('\n'); !caught_up_ && last != std::string::npos)
    data.resize(last + 1);
  budget -= data.size();
  offered_ += std::ssize(data);
  if (const int64_t fresh = offered_ - tail_start_ - std::ssize(tail_); fresh > 0) {
    tail_.append(data, data.size() - fresh);
    tail_.erase(0, tail_.size() - std::min(tail_.size(), kTailSize));
    tail_start_ = offered_ - std::ssize(tail_);
  }
  return {.name = name_,
          .offset = base_ + confirmed_,
          .data = Base64Encode(data),
          .replaces = rewritten_ && !data.empty()};
}

bool SentFile::Confirm(int64_t size) {
  if (size >= base_ + offered_) {
    rewritten_ = rewritten_ && offered_ == 0;
    confirmed_ = offered_;
    return true;
  }
  base_ = std::min(base_, size);
  confirmed_ = size - base_;
  return false;
}

}  // namespace shunter::remote
