#include "reduce/loop.h"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <csignal>
#include <future>

#include "reduce/error.h"

namespace shunter::reduce {
namespace {

constexpr Nanos kNudgeInterval = 4 * kMillisecond;
// By then the kernel's own timer has fired.
constexpr int kMaxNudges = 50;

size_t TotalOf(std::span<const iovec> pieces) {
  size_t total = 0;
  for (const iovec& piece : pieces) total += piece.iov_len;
  return total;
}

msghdr MessageOver(std::span<const iovec> pieces) {
  return {.msg_iov = const_cast<iovec*>(pieces.data()), .msg_iovlen = pieces.size()};
}

}  // namespace

void PrepareThread() {
  pthread_setname_np(pthread_self(), "shunter-reduce");
  // Signals are for the program that loaded this library.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  // A new thread inherits flush-to-zero, which would make a sum depend on who computes it.
  std::fesetenv(FE_DFL_ENV);
}

int UsableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

Loop::Loop() : epoll_(epoll_create1(EPOLL_CLOEXEC)), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  // Each write is an edge, so the counter need never be read.
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = nullptr}};
  if (epoll_ctl(epoll_.Get(), EPOLL_CTL_ADD, wake_.Get(), &event) != 0)
    throw FailedCall("Cannot make an event loop");
  thread_ = std::thread([this] { Run(); });
}

void Loop::Post(std::function<void()> function) {
  bool was_empty = false;
  {
    const MutexLock lock(mutex_);
    was_empty = posted_.empty();
    posted_.push_back(std::move(function));
  }
  if (was_empty) eventfd_write(wake_.Get(), 1);
}

void Loop::Call(const std::function<void()>& function) {
  const auto call = std::make_shared<std::packaged_task<void()>>(function);
  std::future<void> done = call->get_future();
  Post([call] { (*call)(); });
  done.get();
}

void Loop::Stop() {
  if (!thread_.joinable()) return;
  Post([this] { stopping_ = true; });
  thread_.join();
}

void Loop::Run() {
  PrepareThread();
  std::array<epoll_event, 256> events{};
  while (!stopping_) {
    const int count = epoll_wait(epoll_.Get(), events.data(), events.size(), MillisecondsToSleep());
    // Nothing is destroyed until every event has been delivered.
    bool woken = false;
    for (const epoll_event& event : std::span(events.data(), std::max(count, 0))) {
      if (auto* socket = static_cast<Socket*>(event.data.ptr)) {
        socket->Notice(event.events);
      } else {
        woken = true;
      }
    }
    if (woken) RunPosted();
    RunTasks();
  }
}

int Loop::MillisecondsToSleep() const {
  if (!ready_.empty()) return 0;
  Nanos first = next_nudge_;
  for (const auto& [task, time] : alarms_) first = std::min(first, time);
  if (first == kNever) return -1;
  return static_cast<int>(std::clamp<Nanos>(first - SteadyNanos() + kMillisecond, 0, kMinute) /
                          kMillisecond);
}

void Loop::RunPosted() {
  std::vector<std::function<void()>> functions;
  {
    const MutexLock lock(mutex_);
    functions.swap(posted_);
  }
  for (const auto& function : functions) function();
}

void Loop::RunTasks() {
  const Nanos now = SteadyNanos();
  std::erase_if(alarms_, [now](const auto& alarm) {
    if (alarm.second <= now) alarm.first->Schedule();
    return alarm.second <= now;
  });
  running_.swap(ready_);
  for (Task* task : running_) {
    if (task == nullptr) continue;
    task->scheduled_ = false;
    task->Run();
  }
  running_.clear();
  NudgeSockets(now);
}

void Loop::NudgeSockets(Nanos now) {
  if (now >= next_nudge_) {
    std::erase_if(senders_, [](Socket* socket) { return !socket->Nudge(); });
    next_nudge_ = kNever;
  }
  if (next_nudge_ == kNever && !senders_.empty()) next_nudge_ = now + kNudgeInterval;
}

Loops StartLoops(int count) {
  Loops loops(count);
  for (auto& loop : loops) loop = std::make_unique<Loop>();
  return loops;
}

Task::~Task() {
  loop_.alarms_.erase(this);
  std::erase(loop_.ready_, this);
  std::ranges::replace(loop_.running_, this, nullptr);
}

void Task::Schedule() {
  if (!std::exchange(scheduled_, true)) loop_.ready_.push_back(this);
}

NewStream StreamOver(Fd socket) {
  return [held = std::make_shared<Fd>(std::move(socket))](Task& owner) {
    return std::make_unique<Socket>(owner, std::move(*held));
  };
}

Socket::Socket(Task& owner, Fd fd) : owner_(owner), fd_(std::move(fd)) {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.ptr = this}};
  if (epoll_ctl(owner_.loop_.epoll_.Get(), EPOLL_CTL_ADD, fd_.Get(), &event) != 0)
    ended_ = refused_ = true;
  owner_.Schedule();
}

size_t Socket::Receive(std::span<const iovec> pieces) {
  if (!MayReceive()) return 0;
  msghdr message = MessageOver(pieces);
  const ssize_t count = pieces.size() == 1
                            ? recv(Get(), pieces[0].iov_base, pieces[0].iov_len, MSG_DONTWAIT)
                            : recvmsg(Get(), &message, MSG_DONTWAIT);
  if (count <= 0) {
    ended_ = count == 0 || errno != EAGAIN;
    readable_ = false;
    waiting_ = 0;
    return 0;
  }
  waiting_ -= std::min<size_t>(waiting_, count);
  // After a hang-up no further event will come, so the end must be read for.
  if (std::cmp_less(count, TotalOf(pieces)) && !hung_up_) readable_ = false;
  return count;
}

size_t Socket::Receive(void* to, size_t bytes) {
  return Receive(std::array{iovec{.iov_base = to, .iov_len = bytes}});
}

size_t Socket::Send(std::span<const iovec> pieces) {
  if (!MaySend()) return 0;
  constexpr int kFlags = MSG_DONTWAIT | MSG_NOSIGNAL;  // NOLINT(bugprone-signed-bitwise)
  const msghdr message = MessageOver(pieces);
  const ssize_t count = pieces.size() == 1
                            ? send(Get(), pieces[0].iov_base, pieces[0].iov_len, kFlags)
                            : sendmsg(Get(), &message, kFlags);
  if (count < 0) refused_ = errno != EAGAIN;
  NoteSend();
  if (std::cmp_less(count, TotalOf(pieces))) writable_ = false;
  return std::max<ssize_t>(count, 0);
}

size_t Socket::Send(std::string_view bytes) {
  return Send(
      std::array{iovec{.iov_base = const_cast<char*>(bytes.data()), .iov_len = bytes.size()}});
}

// If it falls short, the ordinary send that follows finds out why.
size_t Socket::SendShared(FanOut& shared) {
  if (!MaySend()) return 0;
  NoteSend();
  return shared.SendTo(Get());
}

void Socket::NoteSend() {
  if (!std::exchange(quiet_nudges_, 0)) owner_.loop_.senders_.push_back(this);
}

size_t Socket::Waiting() {
  int waiting = 0;
  if (std::exchange(readable_, false) && ioctl(Get(), SIOCINQ, &waiting) == 0) waiting_ = waiting;
  return ended_ ? 0 : waiting_;
}

void Socket::HangUp() {
  // A forked child may hold a copy of the socket.
  shutdown(Get(), SHUT_RDWR);
  Release();
}

Fd Socket::Release() {
  // Closing would not do: a forked child may hold a copy.
  if (fd_.IsOpen()) epoll_ctl(owner_.loop_.epoll_.Get(), EPOLL_CTL_DEL, fd_.Get(), nullptr);
  if (std::exchange(quiet_nudges_, std::nullopt)) std::erase(owner_.loop_.senders_, this);
  ended_ = refused_ = true;
  return std::move(fd_);
}

// When this machine's own queue is full and the socket has nothing in flight, Linux waits 200 ms
// before it tries again, and every rank waits with it. Setting TCP_NODELAY makes it try now.
bool Socket::Nudge() {
  const int quiet = quiet_nudges_.value_or(0);
  int unsent = 0;
  if (quiet > 0 && (ioctl(Get(), SIOCOUTQNSD, &unsent) != 0 || unsent == 0 || quiet > kMaxNudges)) {
    quiet_nudges_.reset();
    return false;
  }
  if (const int on = 1; unsent > 0) setsockopt(Get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  quiet_nudges_ = quiet + 1;
  return true;
}

void Socket::Notice(uint32_t events) {
  hung_up_ = hung_up_ || (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
  readable_ = readable_ || hung_up_ || (events & EPOLLIN) != 0;
  writable_ = writable_ || (events & EPOLLOUT) != 0;
  owner_.Schedule();
}

}  // namespace shunter::reduce
