#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"

// A shell in a replica talks to the service through a folder of the attempt, as all else does. So
// it needs no port, is the same on every executor, and outlasts a restart of the service.
namespace shunter::supervisor {

// Supervisors of earlier versions read these: only add fields and kinds.
struct ShellRequest {
  // Empty for an interactive shell.
  Strings command;
  // Of the terminal. With 0 there is none, and the command gets pipes.
  int rows = 0;
  int columns = 0;
};

StatusOr<ShellRequest> ParseShellRequest(std::string_view text);

struct Letter {
  enum class Kind : char {
    kInput = 'i',
    kEndOfInput = 'z',
    kResize = 'r',  // "ROWS COLUMNS".
    kOutput = 'o',
    kErrors = 'e',
    kExit = 'x',  // The exit status, in decimal.
  };

  Kind kind = Kind::kInput;
  std::string data;
};

// Numbered files that one side posts and the other removes once it has used them.
class Mailbox {
 public:
  // A writer waits while this many are there.
  static constexpr size_t kCapacity = 32;

  explicit Mailbox(std::string path) : path_(std::move(path)) {}

  const std::string& Path() const { return path_; }
  // Ascending. It lists the folder, which also makes a network file system look again.
  StatusOr<std::vector<int64_t>> Numbers() const;
  Status Post(int64_t number, const Letter& letter) const;
  StatusOr<Letter> Read(int64_t number) const;
  void Remove(int64_t number) const;

 private:
  std::string FileOf(int64_t number) const { return Format("{}/{:012}", path_, number); }

  std::string path_;
};

// A shell's folder whose name begins with this asks for the terminal of the replica's own command.
inline constexpr std::string_view kAttachmentPrefix = "attach-";
// The file that is in a replica's folder of shells once that terminal can be attached to.
inline std::string TerminalMarkIn(const std::string& shells_folder) {
  return shells_folder + "/.terminal";
}

// Removing it hangs up.
class ShellFolder {
 public:
  explicit ShellFolder(std::string path) : path_(std::move(path)) {}

  const std::string& Path() const { return path_; }
  // It appears whole. NOT_FOUND if the folder above it is missing.
  Status Create(const ShellRequest& request) const;
  StatusOr<ShellRequest> Request() const;
  std::string RequestFile() const { return path_ + "/request"; }
  Mailbox ToShell() const { return Mailbox(path_ + "/in"); }
  Mailbox FromShell() const { return Mailbox(path_ + "/out"); }
  // Its content changes while somebody is listening.
  std::string Pulse() const { return path_ + "/pulse"; }

 private:
  std::string path_;
};

}  // namespace shunter::supervisor
