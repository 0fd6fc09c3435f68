#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/file.h"
#include "node/supervisor/shell_folder.h"

namespace shunter::supervisor {

// Runs a command, and carries its input and output to and from a client, through a shell's folder.
class ShellSession {
 public:
  // With `logs_output`, the command's output also goes to this process's, with or without a client.
  explicit ShellSession(bool logs_output) : logs_output_(logs_output) {}

  // A failure is also told to the client.
  Status Start(const ShellRequest& request, StringMap environment);
  // Hangs up on the client before.
  void Connect(ShellFolder folder);
  // Nothing once the client has left, or has been silent for too long.
  const std::optional<ShellFolder>& Client() const { return client_; }

  // Waits a few milliseconds at most, or until `signals` can be read, and carries what there is.
  void Carry(const Fd& signals);
  // The command's exit status if it has ended, which is then told to the client.
  std::optional<int> ReportExit();
  void HangUp() const;

 private:
  Status StartOnTerminal(const ShellRequest& request, StringMap environment);
  Status StartOnPipes(const ShellRequest& request, const StringMap& environment);
  void Resize(int64_t rows, int64_t columns) const;
  void EndInput();
  bool HasRoomForOutput();
  bool IsForsaken();
  // These two say whether there was any.
  bool PassInput();
  bool PassOutput();
  void Type();
  void Send(Letter::Kind kind, std::string data);

  bool logs_output_;
  std::optional<ShellFolder> client_;
  pid_t child_ = 0;
  bool on_terminal_ = false;
  Fd input_;
  std::array<Fd, 2> outputs_;
  std::string untyped_;
  std::string buffer_ = std::string(size_t{64} << 10U, '\0');
  Nanos pause_ = 0;
  int64_t sent_ = 0;
  std::string pulse_;
  Nanos last_heard_ = 0;
};

// Runs what `folder` asks for. It returns when that has ended, when the replica is told to stop, or
// when nobody is listening any more.
void RunShell(const ShellFolder& folder, const std::string& replica, StringMap environment);

}  // namespace shunter::supervisor
