#include "reduce/library/nccl_connection.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <thread>

#include "base/mutex.h"
#include "net/tcp.h"
#include "reduce/error.h"

namespace shunter::reduce::nccl {
namespace {

// Waking a thread takes longer than copying this much.
constexpr size_t kLargestUnspread = size_t{8} << 10U;
constexpr size_t kSmallestPiece = size_t{64} << 10U;

// Returns how many bytes moved, which is 0 if the socket is not ready.
size_t MoveBytes(int socket, bool sends, std::span<iovec> bytes, const std::string& peer) {
  msghdr header{.msg_iov = bytes.data(), .msg_iovlen = bytes.size()};
  const ssize_t count =
      sends ? sendmsg(socket, &header, MSG_NOSIGNAL) : recvmsg(socket, &header, 0);
  if (count < 0 && errno == EAGAIN) return 0;
  if (count == 0) errno = ECONNRESET;
  if (count <= 0) throw FailedCall("Lost the rank on {}", peer);
  return count;
}

}  // namespace

class Connection::Helper {
 public:
  struct Piece {
    int socket = -1;
    std::span<std::byte> left;
    Message* message = nullptr;
  };

  explicit Helper(const Connection* connection) : connection_(connection) {}
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() {
    thread_.request_stop();
    if (thread_.joinable()) eventfd_write(wake_.Get(), 1);
  }

  // The thread starts with the first piece, since many connections never carry one.
  void Add(const Piece& piece) {
    if (!thread_.joinable()) {
      wake_ = Fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
      if (!wake_.IsOpen()) throw FailedCall("Cannot start a thread for NCCL's sockets");
      thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
    }
    const MutexLock lock(mutex_);
    added_.push_back(piece);
    if (added_.size() == 1) eventfd_write(wake_.Get(), 1);
  }

  void ThrowIfFailed() const {
    const MutexLock lock(mutex_);
    if (failure_) throw Failed("{}", *failure_);
  }

 private:
  void Run(const std::stop_token& stop) {
    try {
      while (!stop.stop_requested()) {
        MoveWhatIsReady();
        if (AwaitWork()) TakeAdded();
      }
    } catch (const std::exception& error) {
      const MutexLock lock(mutex_);
      failure_ = error.what();
    }
  }

  void MoveWhatIsReady() {
    for (auto& [socket, pieces] : queues_) {
      if (pieces.empty()) continue;
      Piece& piece = pieces.front();
      iovec bytes{.iov_base = piece.left.data(), .iov_len = piece.left.size()};
      piece.left = piece.left.subspan(
          MoveBytes(socket, connection_->sends_, {&bytes, 1}, connection_->peer_));
      if (!piece.left.empty()) continue;
      --piece.message->pieces_left;
      pieces.pop_front();
    }
  }

  // True if it was woken.
  bool AwaitWork() {
    const int16_t events = connection_->sends_ ? POLLOUT : POLLIN;
    waiting_.assign({{.fd = wake_.Get(), .events = POLLIN}});
    for (const auto& [socket, pieces] : queues_) {
      if (!pieces.empty()) waiting_.push_back({.fd = socket, .events = events});
    }
    poll(waiting_.data(), waiting_.size(), -1);
    return waiting_.front().revents != 0;
  }

  void TakeAdded() {
    eventfd_t wakes = 0;
    eventfd_read(wake_.Get(), &wakes);
    const MutexLock lock(mutex_);
    for (const Piece& piece : added_) queues_[piece.socket].push_back(piece);
    added_.clear();
  }

  const Connection* connection_;
  mutable Mutex mutex_;
  std::vector<Piece> added_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::string> failure_ ABSL_GUARDED_BY(mutex_);
  // Only the helper's thread uses these two.
  std::map<int, std::deque<Piece>> queues_;
  std::vector<pollfd> waiting_;
  Fd wake_;
  std::jthread thread_;
};

Connection::Connection(std::vector<Fd> sockets, size_t threads, bool sends)
    : sockets_(std::move(sockets)),
      sends_(sends),
      peer_(RemoteEndpoint(sockets_.front().Get()).host) {
  while (helpers_.size() < threads) helpers_.push_back(std::make_unique<Helper>(this));
}

Connection::~Connection() = default;

Message* Connection::Post(void* data, int size) {
  if (size < 0) throw Invalid("A message has {} bytes.", size);
  Message& message = messages_.emplace_back();
  message.connection = this;
  message.data = static_cast<std::byte*>(data);
  message.capacity = size;
  if (sends_) {
    message.size = size;
    Advance(message);
  }
  return &message;
}

bool Connection::Advance(const Message& message) {
  const auto is_done = [&] { return message.is_dealt && message.pieces_left == 0; };
  // It goes past `message` while the helpers have that, so that they never run out of work.
  for (Message& next : messages_) {
    if (is_done()) return true;
    if (!next.is_dealt && !AdvanceOnFirstSocket(next)) break;
  }
  if (is_done()) return true;
  for (const auto& helper : helpers_) helper->ThrowIfFailed();
  return false;
}

void Connection::Forget(const Message* message) {
  messages_.remove_if([&](const Message& other) { return &other == message; });
}

bool Connection::IsSpread(const Message& message) const {
  return !helpers_.empty() && message.size > kLargestUnspread;
}

bool Connection::AdvanceOnFirstSocket(Message& message) {
  constexpr size_t kPrefix = sizeof message.size;
  while (true) {
    const size_t of_prefix = std::min(message.moved, kPrefix);
    const size_t of_data = message.moved - of_prefix;
    const bool size_known = sends_ || of_prefix == kPrefix;
    if (size_known && message.size > message.capacity) {
      throw Invalid(
          "{} sent {} bytes where at most {} were expected. The ranks may disagree on a "
          "collective's size, or on NCCL's settings.",
          peer_, message.size, message.capacity);
    }
    const size_t data_here = size_known && !IsSpread(message) ? message.size : 0;
    if (message.moved == kPrefix + data_here) break;
    std::array bytes = {iovec{.iov_base = reinterpret_cast<char*>(&message.size) + of_prefix,
                              .iov_len = kPrefix - of_prefix},
                        iovec{.iov_base = message.data + of_data, .iov_len = data_here - of_data}};
    const size_t count = MoveBytes(sockets_.front().Get(), sends_, bytes, peer_);
    if (count == 0) return false;
    message.moved += count;
  }
  message.is_dealt = true;
  if (IsSpread(message)) Deal(message);
  return true;
}

void Connection::Deal(Message& message) {
  const size_t others = sockets_.size() - 1;
  const size_t piece = std::max(kSmallestPiece, (message.size + others - 1) / others);
  message.pieces_left = static_cast<int>((message.size + piece - 1) / piece);
  for (size_t at = 0; at < message.size; at += piece) {
    const size_t turn = pieces_dealt_++ % others;
    helpers_[turn % helpers_.size()]->Add(
        {.socket = sockets_[1 + turn].Get(),
         .left = {message.data + at, std::min(piece, message.size - at)},
         .message = &message});
  }
}

}  // namespace shunter::reduce::nccl
