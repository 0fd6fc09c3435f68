#include "services/console/tab_socket.h"

#include <sys/eventfd.h>

#include <atomic>
#include <map>
#include <thread>

#include "base/event.h"
#include "net/http/websocket.h"

namespace shunter::console {
namespace {

constexpr size_t kLongestGreeting = size_t{16} << 10U;
constexpr Nanos kGreetingLimit = 10 * kSecond;
// A tab that has asked for nothing in this time opens a new socket when it needs one.
constexpr Nanos kQuietLimit = kMinute;
// Each has a thread.
constexpr size_t kMaxCalls = 32;
// How often a watch compares the store's version, which costs nothing.
constexpr Nanos kVersionCheck = 50 * kMillisecond;
// However busy the store is, a page gets a new answer no more often than this, and a watch works
// for no more than a fifth of the time.
constexpr Nanos kRestAfterNews = 400 * kMillisecond;
constexpr Nanos kRestAfterNoNews = 150 * kMillisecond;
constexpr int64_t kRestPerWork = 4;

// One request or watch.
struct Call {
  Call() = default;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    if (thread.joinable()) thread.join();
  }

  // Only a watch waits for it.
  Event cancelled;
  std::atomic<bool> done = false;
  std::thread thread;
};

class TabSocket {
 public:
  // Each request is made from `pattern`.
  TabSocket(const SocketParts* parts, http::Request pattern)
      : parts_(parts), pattern_(std::move(pattern)) {}
  TabSocket(const TabSocket&) = delete;
  TabSocket& operator=(const TabSocket&) = delete;
  ~TabSocket() {
    for (auto& [id, call] : calls_) call.cancelled.Notify();
    calls_.clear();
  }

  Status Serve(http::WebSocket& socket) {
    if (!posted_.IsOpen()) return Unavailable("There is no descriptor left.");
    ASSIGN_OR_RETURN(const auto greeting,
                     socket.Receive(kLongestGreeting, -1, NowNanos() + kGreetingLimit));
    ASSIGN_OR_RETURN(const Json given, ParseJsonObject(greeting.value_or("")));
    pattern_.headers["authorization"] = "Bearer " + JsonString(given, "token");
    while (true) {
      // This also tells the service that the connection is a member's, and is in use.
      RETURN_IF_ERROR(Authenticate());
      const Nanos deadline = NowNanos() + kQuietLimit;
      ASSIGN_OR_RETURN(const auto message,
                       socket.Receive(http::kLargestRequest, posted_.Get(), deadline));
      std::erase_if(calls_, [](const auto& entry) { return entry.second.done.load(); });
      if (message) RETURN_IF_ERROR(Begin(*message));
      for (const auto& [id, answer] : TakePosted()) RETURN_IF_ERROR(socket.Send(answer));
      if (calls_.empty() && NowNanos() >= deadline) return OkStatus();
    }
  }

 private:
  Status Authenticate() const { return parts_->authenticate(pattern_.Header("authorization")); }

  Status Begin(const std::string& text) {
    ASSIGN_OR_RETURN(Json message, ParseJsonObject(text));
    const int64_t id = JsonInt(message, "id");
    if (const auto known = calls_.find(id); known != calls_.end()) {
      known->second.cancelled.Notify();
      return OkStatus();
    }
    if (!message.contains("path")) return OkStatus();
    if (calls_.size() >= kMaxCalls) {
      // As for a request that got no answer, after which the page asks over HTTP.
      Post(id, "0 ");
      return OkStatus();
    }
    Call& call = calls_[id];
    return CatchExceptions([&] {
      call.thread = std::thread([this, id, &call, message = std::move(message)] {
        if (message.contains("watch")) {
          Watch(id, message, call.cancelled);
        } else {
          Post(id, Ask(JsonString(message, "method"), message));
        }
        call.done = true;
      });
      return OkStatus();
    });
  }

  // "STATUS BODY".
  std::string Ask(const std::string& method, const Json& message) const {
    const std::string body = JsonString(message, "body");
    http::StringReader reader(body);
    http::Request request = pattern_;
    request.method = method;
    request.body = &reader;
    request.SetTarget(JsonString(message, "path"));
    http::Response response;
    const Status asked = CatchExceptions([&]() -> Status {
      // Some routes need no token, but this socket always does.
      RETURN_IF_ERROR(Authenticate());
      response = parts_->answer(request);
      if (!response.send && !response.relay && IsUtf8(response.body)) return OkStatus();
      return InvalidArgument("{} can be had only over HTTP.", Quoted(request.path));
    });
    if (!asked.ok()) response = http::ErrorResponse(asked);
    return Format("{} {}", response.status, response.body);
  }

  void Watch(int64_t id, const Json& message, Event& cancelled) {
    const Nanos interval = std::clamp<int64_t>(JsonInt(message, "watch"), 0, 60'000) * kMillisecond;
    const bool only_store =
        parts_->shows_only_store(std::string(Cut(JsonString(message, "path"), "?").first));
    std::string last;
    // The page has just had its first answer over HTTP, and is drawing it.
    for (Nanos rest = kRestAfterNoNews; !cancelled.WaitUntil(NowNanos() + rest);) {
      const int64_t version = parts_->version();
      const Nanos start = SteadyNanos();
      std::string answer = Ask("GET", message);
      const Nanos work = SteadyNanos() - start;
      const bool is_news = answer != last;
      if (is_news) Post(id, answer);
      last = std::move(answer);

      const bool only_version_tells = only_store && last.starts_with("200");
      for (Nanos due = start + interval; parts_->version() == version;) {
        if (cancelled.WaitUntil(NowNanos() + kVersionCheck)) return;
        if (SteadyNanos() < due) continue;
        // A revoked token must not go on being told.
        if (!only_version_tells || !Authenticate().ok()) break;
        due = SteadyNanos() + interval;
      }
      const Nanos least =
          std::max(is_news ? kRestAfterNews : kRestAfterNoNews, kRestPerWork * work);
      rest = start + work + least - SteadyNanos();
    }
  }

  // A later answer replaces one that a slow tab has not taken yet.
  void Post(int64_t id, const std::string& answer) {
    const MutexLock lock(mutex_);
    outbox_[id] = Format("{} {}", id, answer);
    eventfd_write(posted_.Get(), 1);
  }

  std::map<int64_t, std::string> TakePosted() {
    const MutexLock lock(mutex_);
    eventfd_t count = 0;
    eventfd_read(posted_.Get(), &count);
    return std::exchange(outbox_, {});
  }

  const SocketParts* parts_;
  // It does not change once a call has begun.
  http::Request pattern_;
  // Readable while the outbox has something.
  const Fd posted_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  Mutex mutex_;
  std::map<int64_t, std::string> outbox_ ABSL_GUARDED_BY(mutex_);
  // Only the connection's thread uses the map.
  std::map<int64_t, Call> calls_;
};

}  // namespace

StatusOr<http::Response> OpenTabSocket(const SocketParts& parts, const http::Request& request) {
  // It outlives the function below, so that the tab is told of the end before a request that is
  // still waiting has returned.
  const auto tab = std::make_shared<TabSocket>(
      &parts,
      http::Request{.headers = {{"host", request.Header("host")}}, .over_tls = request.over_tls});
  return http::UpgradeToWebSocket(request,
                                  [tab](http::WebSocket& socket) { return tab->Serve(socket); });
}

}  // namespace shunter::console
