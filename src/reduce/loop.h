#pragma once

#include <sys/uio.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "base/file.h"
#include "base/mutex.h"
#include "reduce/fan_out.h"
#include "reduce/sockets.h"

namespace shunter::reduce {

// The cores that this process may run on.
int UsableCores();
// Each thread of this library calls it first.
void PrepareThread();

class Socket;
class Task;

// One thread that runs tasks when their sockets are ready. Tasks and sockets are made, used and
// destroyed on that thread, or after Stop().
class Loop {
 public:
  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() { Stop(); }

  // From any thread. Functions run in the order posted.
  void Post(std::function<void()> function);
  // From another thread: posts, waits, and passes on what `function` throws.
  void Call(const std::function<void()>& function);
  // Runs what has been posted, and ends the thread.
  void Stop();

 private:
  friend class Socket;
  friend class Task;

  void Run();
  int MillisecondsToSleep() const;
  void RunPosted();
  void RunTasks();
  void NudgeSockets(Nanos now);

  Fd epoll_;
  Fd wake_;
  Mutex mutex_;
  std::vector<std::function<void()>> posted_ ABSL_GUARDED_BY(mutex_);
  std::vector<Task*> ready_;
  std::vector<Task*> running_;
  std::map<Task*, Nanos> alarms_;
  // Sockets that have sent lately.
  std::vector<Socket*> senders_;
  Nanos next_nudge_ = kNever;
  bool stopping_ = false;
  std::thread thread_;
};

using Loops = std::vector<std::unique_ptr<Loop>>;
Loops StartLoops(int count);

class Task {
 public:
  explicit Task(Loop& loop) : loop_(loop) {}
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task();

  // Does what can be done without blocking. It may destroy the task.
  virtual void Run() = 0;

  // Runs it once more, after the tasks that are already waiting.
  void Schedule();
  void ScheduleAt(Nanos time) { loop_.alarms_[this] = time; }

 private:
  friend class Loop;
  friend class Socket;

  Loop& loop_;
  bool scheduled_ = false;
};

// One end of a connection. It never blocks, and schedules its owner when it changes.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  // These return the bytes moved: 0 if none can be now, or ever.
  virtual size_t Receive(std::span<const iovec> pieces) = 0;
  virtual size_t Send(std::span<const iovec> pieces) = 0;
  // Sends what `shared` holds, if this kind of stream can.
  virtual size_t SendShared(FanOut& /*shared*/) { return 0; }
  // A Receive of up to this many bytes will get them all.
  virtual size_t Waiting() = 0;

  virtual bool MayReceive() const = 0;
  virtual bool MaySend() const = 0;
  // The other side has gone, though what it sent may still be unread.
  virtual bool HungUp() const = 0;

  virtual void HangUp() = 0;
  // Whether packets were dropped since the last call.
  virtual bool SawLoss() = 0;
};

// A stream that has no owner yet. Call it once, on the owner's loop.
using NewStream = std::function<std::unique_ptr<Stream>(Task& owner)>;
NewStream StreamOver(Fd socket);

// It remembers running dry or full, so asking again costs no system call.
class Socket final : public Stream {
 public:
  Socket(Task& owner, Fd fd);
  ~Socket() override { Release(); }

  size_t Receive(std::span<const iovec> pieces) override;
  size_t Receive(void* to, size_t bytes);
  size_t Send(std::span<const iovec> pieces) override;
  size_t Send(std::string_view bytes);
  size_t SendShared(FanOut& shared) override;
  size_t Waiting() override;

  bool MayReceive() const override { return (readable_ || waiting_ > 0) && !ended_; }
  bool MaySend() const override { return writable_ && !refused_; }
  bool HungUp() const override { return hung_up_ || ended_; }
  void HangUp() override;
  bool SawLoss() override { return losses_.SawLoss(Get()); }
  // All that it sent has been read.
  bool Ended() const { return ended_; }

  int Get() const { return fd_.Get(); }
  Fd Release();

 private:
  friend class Loop;

  void NoteSend();
  void Notice(uint32_t events);
  // False once it needs no more looking after.
  bool Nudge();

  Task& owner_;
  Fd fd_;
  LossWatch losses_;
  size_t waiting_ = 0;
  bool readable_ = true;
  bool writable_ = true;
  bool hung_up_ = false;
  bool ended_ = false;
  bool refused_ = false;
  // Since its last send; absent if it is not among the loop's senders.
  std::optional<int> quiet_nudges_;
};

}  // namespace shunter::reduce
