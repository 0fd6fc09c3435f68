#include "executor/kubernetes/mirror.h"

namespace shunter::executor {
namespace {

std::string NameOf(const Json& object) { return JsonString(JsonField(object, "metadata"), "name"); }

}  // namespace

Mirror::~Mirror() {
  quitting_ = true;
  quit_.Notify();
  thread_.join();
}

Status Mirror::ForEach(const std::function<void(const std::string&, const Json&)>& visit) {
  const MutexLock lock(mutex_);
  while (!health_) settled_.Wait(mutex_);
  RETURN_IF_ERROR(health_.value_or(OkStatus()));
  for (const auto& [name, object] : objects_) visit(name, object);
  return OkStatus();
}

void Mirror::SetHealth(Status health) {
  const MutexLock lock(mutex_);
  health_ = std::move(health);
  settled_.NotifyAll();
  options_.on_change();
}

void Mirror::Run() {
  constexpr Nanos kLongestPause = 15 * kSecond;
  for (Nanos pause = kSecond; !quitting_;) {
    const Nanos start = NowNanos();
    const Status ended = Follow();
    pause = NowNanos() - start > kLongestPause ? kSecond : std::min(pause * 3 / 2, kLongestPause);
    // A watch that fell behind is no outage: the next list makes up for it.
    if (!absl::IsOutOfRange(ended)) SetHealth(ended);
    quit_.WaitUntil(NowNanos() + (absl::IsPermissionDenied(ended) ? kMinute : pause));
  }
}

Status Mirror::Follow() {
  std::map<std::string, Json> listed;
  ASSIGN_OR_RETURN(std::string version, api_->List(options_.path, [&](const Json& object) {
    if (Json kept = options_.digest(object); !kept.is_null())
      listed[NameOf(object)] = std::move(kept);
  }));
  MutexLock lock(mutex_);
  objects_ = std::move(listed);
  lock.Unlock();
  SetHealth(OkStatus());
  while (true) {
    const Nanos start = NowNanos();
    RETURN_IF_ERROR(api_->Watch(
        Format("{}&resourceVersion={}", options_.path, version),
        [&](const Json& event) { return Apply(event, version); },
        [this] { return quitting_.load(); }));
    // A server on its way down ends each watch at once.
    SleepFor(std::max<Nanos>(start + kSecond - NowNanos(), 0));
  }
}

Status Mirror::Apply(const Json& event, std::string& version) {
  const std::string type = JsonString(event, "type");
  const Json& object = JsonField(event, "object");
  if (type == "ERROR") return ErrorIn(object, static_cast<int>(JsonInt(object, "code")));
  version = JsonString(JsonField(object, "metadata"), "resourceVersion");
  if (type == "BOOKMARK") return OkStatus();
  Json kept = type == "DELETED" ? Json() : options_.digest(object);
  const MutexLock lock(mutex_);
  if (kept.is_null()) {
    if (objects_.erase(NameOf(object)) == 0) return OkStatus();
  } else if (Json& known = objects_[NameOf(object)]; known != kept) {
    known = std::move(kept);
  } else {
    return OkStatus();
  }
  options_.on_change();
  return OkStatus();
}

}  // namespace shunter::executor
