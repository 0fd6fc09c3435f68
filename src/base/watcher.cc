#include "base/watcher.h"

#include <sys/epoll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

namespace shunter {
namespace {

constexpr uint64_t kQuitId = 0;
constexpr uint64_t kInotifyId = 1;

void Listen(const Fd& epoll, int fd, uint64_t id, uint32_t flags = 0) {
  epoll_event event{.events = EPOLLIN | flags, .data = {.u64 = id}};
  epoll_ctl(epoll.Get(), EPOLL_CTL_ADD, fd, &event);
}

}  // namespace

StatusOr<std::unique_ptr<Watcher>> Watcher::Start() {
  std::unique_ptr<Watcher> watcher(new Watcher());
  ASSIGN_OR_RETURN(watcher->quit_, MakePipe());
  watcher->epoll_ = Fd(epoll_create1(EPOLL_CLOEXEC));
  watcher->inotify_ = Fd(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  if (!watcher->epoll_.IsOpen() || !watcher->inotify_.IsOpen()) {
    return SystemError("Cannot watch files (see the sysctl fs.inotify.max_user_instances)");
  }
  Listen(watcher->epoll_, watcher->quit_.read.Get(), kQuitId);
  Listen(watcher->epoll_, watcher->inotify_.Get(), kInotifyId);
  watcher->thread_ = std::thread(&Watcher::Run, watcher.get());
  return watcher;
}

Watcher::~Watcher() {
  quit_.write.Close();
  if (thread_.joinable()) thread_.join();
}

Watcher::Subscription Watcher::OnFolderChange(const std::string& folder,
                                              std::function<void()> callback) {
  return OnFileChange(folder, [callback = std::move(callback)](std::string_view) { callback(); });
}

Watcher::Subscription Watcher::OnFileChange(const std::string& folder,
                                            std::function<void(std::string_view)> callback) {
  return Add({.folder = folder, .callback = std::move(callback)});
}

Watcher::Subscription Watcher::OnExit(const Fd& process, std::function<void()> callback) {
  return Add({.process = process.Get(),
              .callback = [callback = std::move(callback)](std::string_view) { callback(); }});
}

Watcher::Subscription Watcher::Add(Entry entry) {
  const MutexLock lock(mutex_);
  const uint64_t id = next_id_++;
  if (entry.process >= 0) {
    Listen(epoll_, entry.process, id, EPOLLONESHOT);
  } else {
    entry.watch = inotify_add_watch(inotify_.Get(), entry.folder.c_str(), IN_MODIFY | IN_MOVED_TO);
  }
  entries_.emplace(id, std::move(entry));
  return {this, [id](Watcher* watcher) { watcher->Remove(id); }};
}

void Watcher::Remove(uint64_t id) {
  const MutexLock lock(mutex_);
  const Entry entry = std::move(entries_.extract(id).mapped());
  if (entry.process >= 0) epoll_ctl(epoll_.Get(), EPOLL_CTL_DEL, entry.process, nullptr);
  // The kernel gives every watcher of one folder the same watch.
  const auto shares_watch = [&](const auto& other) { return other.second.watch == entry.watch; };
  if (entry.watch >= 0 && std::ranges::none_of(entries_, shares_watch)) {
    inotify_rm_watch(inotify_.Get(), entry.watch);
  }
}

void Watcher::Run() {
  while (true) {
    epoll_event event{};
    if (epoll_wait(epoll_.Get(), &event, 1, -1) <= 0) continue;
    const uint64_t id = event.data.u64;
    if (id == kQuitId) return;
    const MutexLock lock(mutex_);
    if (id == kInotifyId) {
      DispatchFolderChanges();
    } else if (const auto found = entries_.find(id); found != entries_.end()) {
      found->second.callback("");
    }
  }
}

void Watcher::DispatchFolderChanges() {
  alignas(inotify_event) std::array<char, 16384> buffer{};
  const ssize_t size = read(inotify_.Get(), buffer.data(), buffer.size());
  std::map<int, std::set<std::string_view>> changed;
  bool overflowed = false;
  for (ssize_t at = 0; at < size;) {
    const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + at);
    overflowed = overflowed || (event->mask & IN_Q_OVERFLOW) != 0;
    changed[event->wd].insert(event->len > 0 ? event->name : "");
    at += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
  }
  for (const auto& [id, entry] : entries_) {
    if (entry.watch >= 0 && overflowed) entry.callback("");
    if (entry.watch < 0 || !changed.contains(entry.watch)) continue;
    for (const std::string_view name : changed[entry.watch]) entry.callback(name);
  }
}

}  // namespace shunter
