// The point-to-point transport without which NCCL ignores CollNet: one TCP stream for each
// connection. NCCL polls it from a thread of its own, so it has none.

#include <poll.h>

#include <algorithm>
#include <list>
#include <map>

#include "base/crypto.h"
#include "base/mutex.h"
#include "reduce/library/nccl_device.h"

namespace shunter::reduce::nccl {
namespace {

constexpr size_t kMaxCallers = 64;

class Stream;

// On the wire: its size in four bytes, then itself.
struct Message {
  Stream* stream = nullptr;
  std::byte* data = nullptr;
  uint32_t capacity = 0;
  uint32_t size = 0;
  size_t moved = 0;

  bool IsDone() const { return moved == sizeof size + size; }
};

// One direction of a connection. Messages are matched in the order posted.
class Stream {
 public:
  Stream(Fd socket, bool sends)
      : socket_(std::move(socket)), sends_(sends), peer_(RemoteEndpoint(socket_.Get()).host) {}

  Message* Post(void* data, int size) {
    if (size < 0) throw Invalid("A message has {} bytes.", size);
    const auto bytes = static_cast<uint32_t>(size);
    Message& message = messages_.emplace_back(Message{.stream = this,
                                                      .data = static_cast<std::byte*>(data),
                                                      .capacity = bytes,
                                                      .size = sends_ ? bytes : 0});
    if (sends_) AdvanceTo(message);
    return &message;
  }

  // Moves what can be moved of `last` and the messages before it.
  void AdvanceTo(const Message& last) {
    for (Message& message : messages_) {
      while (!message.IsDone()) {
        if (!Move(message)) return;
      }
      if (&message == &last) return;
    }
  }

  void Forget(const Message* message) {
    messages_.remove_if([&](const Message& other) { return &other == message; });
  }

 private:
  bool Move(Message& message) {
    constexpr size_t kPrefix = sizeof message.size;
    const size_t of_prefix = std::min(message.moved, kPrefix);
    const size_t of_data = message.moved - of_prefix;
    const bool size_known = sends_ || of_prefix == kPrefix;
    if (size_known && message.size > message.capacity) {
      throw Invalid(
          "{} sent {} bytes where at most {} were expected. The ranks may disagree on a "
          "collective's size, or on NCCL's settings.",
          peer_, message.size, message.capacity);
    }
    std::array pieces = {iovec{.iov_base = reinterpret_cast<char*>(&message.size) + of_prefix,
                               .iov_len = kPrefix - of_prefix},
                         iovec{.iov_base = message.data + of_data,
                               .iov_len = size_known ? message.size - of_data : 0}};
    msghdr header{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    const ssize_t count =
        sends_ ? sendmsg(socket_.Get(), &header, MSG_NOSIGNAL) : recvmsg(socket_.Get(), &header, 0);
    if (count < 0 && errno == EAGAIN) return false;
    if (count == 0) errno = ECONNRESET;
    if (count <= 0) throw FailedCall("Lost the rank on {}", peer_);
    message.moved += count;
    return true;
  }

  Fd socket_;
  bool sends_;
  std::string peer_;
  std::list<Message> messages_;
};

// The one who was given the handle opens with its token. Anyone else is dropped.
class Listener {
 public:
  explicit Listener(Meeting meeting) : meeting_(std::move(meeting)) {}

  // Not open until that one has come.
  Fd Accept() {
    if (Fd socket = AcceptIfAny(meeting_.listener.Get()); socket.IsOpen()) {
      if (callers_.size() == kMaxCallers) callers_.pop_front();
      callers_.push_back({.socket = std::move(socket)});
    }
    Fd admitted;
    callers_.remove_if([&](Caller& caller) {
      const ssize_t count = recv(caller.socket.Get(), caller.token.data() + caller.received,
                                 sizeof(Token) - caller.received, 0);
      if (count <= 0) return count == 0 || errno != EAGAIN;
      caller.received += count;
      if (caller.received < sizeof(Token)) return false;
      if (SecretsEqual(BytesOf(caller.token), BytesOf(meeting_.address.token)))
        admitted = std::move(caller.socket);
      return true;
    });
    return admitted;
  }

 private:
  struct Caller {
    Fd socket;
    Token token{};
    size_t received = 0;
  };

  Meeting meeting_;
  std::list<Caller> callers_;
};

// NCCL calls connect again and again with a copy of one handle, and keeps no state for it.
Fd ConnectWithoutWaiting(const MeetingAddress& address) {
  static Mutex mutex;
  static std::map<Token, Fd> attempts;
  const MutexLock lock(mutex);
  if (!attempts.contains(address.token))
    attempts.emplace(address.token, StartConnecting(address.endpoint));
  pollfd writable{.fd = attempts[address.token].Get(), .events = POLLOUT};
  if (poll(&writable, 1, 0) <= 0) return {};
  Fd socket = std::move(attempts.extract(address.token).mapped());
  if (!SendExactly(socket.Get(), BytesOf(address.token), 0))
    throw FailedCall("Cannot connect to the rank at {}", address.endpoint.Text());
  return socket;
}

void* StreamOver(Fd socket, bool sends) {
  return socket.IsOpen() ? new Stream(std::move(socket), sends) : nullptr;
}

Result Listen(int, void* handle, void** listener) {
  return Guarded([&] { *listener = new Listener(OpenHandle(handle)); });
}

Result Connect(int, void* handle, void** sender) {
  *sender = nullptr;
  return Guarded([&] { *sender = StreamOver(ConnectWithoutWaiting(AddressIn(handle)), true); });
}

Result Accept(void* listener, void** receiver) {
  *receiver = nullptr;
  return Guarded(
      [&] { *receiver = StreamOver(static_cast<Listener*>(listener)->Accept(), false); });
}

Result Send(void* sender, void* data, int size, int, void*, void** request) {
  *request = nullptr;
  return Guarded([&] { *request = static_cast<Stream*>(sender)->Post(data, size); });
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is NCCL's.
Result Receive(void* receiver, int count, void** data, int* sizes, int*, void**, void** request) {
  *request = nullptr;
  if (count != 1) return Result::kInternalError;
  return Guarded([&] { *request = static_cast<Stream*>(receiver)->Post(data[0], sizes[0]); });
}

Result Flush(void*, int, void**, int*, void**, void** request) {
  *request = nullptr;
  return Result::kSuccess;
}

Result Test(void* request, int* done, int* sizes) {
  *done = 0;
  return Guarded([&] {
    const auto* message = static_cast<Message*>(request);
    message->stream->AdvanceTo(*message);
    if (!message->IsDone()) return;
    *done = 1;
    if (sizes != nullptr) *sizes = static_cast<int>(message->size);
    message->stream->Forget(message);
  });
}

}  // namespace
}  // namespace shunter::reduce::nccl

namespace nccl = shunter::reduce::nccl;

const nccl::Net ncclNetPlugin_v6 = {.name = nccl::kPluginName,
                                    .init = nccl::Init,
                                    .devices = nccl::Devices,
                                    .get_properties = nccl::GetProperties,
                                    .listen = nccl::Listen,
                                    .connect = nccl::Connect,
                                    .accept = nccl::Accept,
                                    .register_memory = nccl::RegisterMemory,
                                    .register_dma_buffer = nullptr,
                                    .deregister_memory = nccl::DeregisterMemory,
                                    .send = nccl::Send,
                                    .receive = nccl::Receive,
                                    .flush = nccl::Flush,
                                    .test = nccl::Test,
                                    .close_sender = nccl::Close<nccl::Stream>,
                                    .close_receiver = nccl::Close<nccl::Stream>,
                                    .close_listener = nccl::Close<nccl::Listener>};
