// The point-to-point transport without which NCCL ignores CollNet. It takes the place of NCCL's
// own sockets, so it opens as many sockets and threads as they would.

#include <poll.h>

#include <algorithm>
#include <list>
#include <map>

#include "base/crypto.h"
#include "base/mutex.h"
#include "reduce/library/nccl_connection.h"
#include "reduce/library/nccl_device.h"

namespace shunter::reduce::nccl {
namespace {

constexpr size_t kMaxCallers = 2 * kMaxHelperSockets;

// What each socket of a connection opens with. The sender's settings decide the counts.
struct Greeting {
  Token token{};
  uint8_t index = 0;
  uint8_t helper_sockets = 0;
  uint8_t threads = 0;

  bool IsValid() const {
    return helper_sockets <= kMaxHelperSockets && index <= helper_sockets &&
           threads <= helper_sockets && (threads == 0) == (helper_sockets == 0);
  }
};

// The one who was given the handle knows its token. Anyone else is dropped.
class Listener {
 public:
  explicit Listener(Meeting meeting) : meeting_(std::move(meeting)) {}

  // Null until all of that one's sockets have come.
  Connection* Accept() {
    if (Fd socket = AcceptIfAny(meeting_.listener.Get()); socket.IsOpen()) {
      if (callers_.size() == kMaxCallers) callers_.pop_front();
      callers_.push_back({.socket = std::move(socket)});
    }
    callers_.remove_if([&](Caller& caller) { return IsDoneWith(caller); });
    if (admitted_.empty() || !std::ranges::all_of(admitted_, &Fd::IsOpen)) return nullptr;
    return new Connection(std::exchange(admitted_, {}), threads_, /*sends=*/false);
  }

 private:
  struct Caller {
    Fd socket;
    Greeting greeting;
    size_t received = 0;
  };

  bool IsDoneWith(Caller& caller) {
    Greeting& greeting = caller.greeting;
    const ssize_t count =
        recv(caller.socket.Get(), reinterpret_cast<char*>(&greeting) + caller.received,
             sizeof greeting - caller.received, 0);
    if (count <= 0) return count == 0 || errno != EAGAIN;
    caller.received += count;
    if (caller.received < sizeof greeting) return false;
    if (SecretsEqual(BytesOf(greeting.token), BytesOf(meeting_.address.token)) &&
        greeting.IsValid()) {
      admitted_.resize(1 + greeting.helper_sockets);
      admitted_[greeting.index] = std::move(caller.socket);
      threads_ = greeting.threads;
    }
    return true;
  }

  Meeting meeting_;
  std::list<Caller> callers_;
  std::vector<Fd> admitted_;
  size_t threads_ = 0;
};

// NCCL calls connect again and again with a copy of one handle, and keeps no state for it.
Connection* ConnectWithoutWaiting(const MeetingAddress& address) {
  static Mutex mutex;
  static std::map<Token, std::vector<Fd>> attempts;
  const Helpers helpers = HelpersOfAConnection();
  const MutexLock lock(mutex);
  std::vector<Fd>& attempt = attempts[address.token];
  while (attempt.size() < 1 + helpers.sockets) attempt.push_back(StartConnecting(address.endpoint));
  for (const Fd& socket : attempt) {
    pollfd writable{.fd = socket.Get(), .events = POLLOUT};
    if (poll(&writable, 1, 0) <= 0) return nullptr;
  }
  std::vector<Fd> sockets = std::move(attempts.extract(address.token).mapped());
  Greeting greeting{.token = address.token,
                    .helper_sockets = static_cast<uint8_t>(helpers.sockets),
                    .threads = static_cast<uint8_t>(helpers.threads)};
  for (const Fd& socket : sockets) {
    if (!SendExactly(socket.Get(), BytesOf(greeting), 0))
      throw FailedCall("Cannot connect to the rank at {}", address.endpoint.Text());
    ++greeting.index;
  }
  return new Connection(std::move(sockets), helpers.threads, /*sends=*/true);
}

Result Listen(int, void* handle, void** listener) {
  return Guarded([&] { *listener = new Listener(OpenHandle(handle)); });
}

Result Connect(int, void* handle, void** sender) {
  *sender = nullptr;
  return Guarded([&] { *sender = ConnectWithoutWaiting(AddressIn(handle)); });
}

Result Accept(void* listener, void** receiver) {
  *receiver = nullptr;
  return Guarded([&] { *receiver = static_cast<Listener*>(listener)->Accept(); });
}

Result Send(void* sender, void* data, int size, int, void*, void** request) {
  *request = nullptr;
  return Guarded([&] { *request = static_cast<Connection*>(sender)->Post(data, size); });
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is NCCL's.
Result Receive(void* receiver, int count, void** data, int* sizes, int*, void**, void** request) {
  *request = nullptr;
  if (count != 1) return Result::kInternalError;
  return Guarded([&] { *request = static_cast<Connection*>(receiver)->Post(data[0], sizes[0]); });
}

Result Flush(void*, int, void**, int*, void**, void** request) {
  *request = nullptr;
  return Result::kSuccess;
}

Result Test(void* request, int* done, int* sizes) {
  *done = 0;
  return Guarded([&] {
    const auto* message = static_cast<Message*>(request);
    if (!message->connection->Advance(*message)) return;
    *done = 1;
    if (sizes != nullptr) *sizes = static_cast<int>(message->size);
    message->connection->Forget(message);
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
                                    .close_sender = nccl::Close<nccl::Connection>,
                                    .close_receiver = nccl::Close<nccl::Connection>,
                                    .close_listener = nccl::Close<nccl::Listener>};
