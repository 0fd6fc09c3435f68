#include "base/process.h"
#include "base/syscalls.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <memory>

namespace shunter {
namespace {

// What execve() takes, made before the child starts: it shares our memory and may not allocate.
class ExecArguments {
 public:
  static StatusOr<std::unique_ptr<ExecArguments>> Make(const Strings& command,
                                                       const StringMap& environment) {
    if (command.empty()) return InvalidArgument("There is no command to run.");
    const std::string path = Lookup(environment, "PATH");
    const std::optional<std::string> program = FindProgram(command[0], path);
    if (!program) {
      return NotFound("Cannot run {}: there is no such program on PATH ({}).", Quoted(command[0]),
                      path);
    }
    auto made = std::make_unique<ExecArguments>();
    made->program_ = *program;
    made->words_ = command;
    for (const auto& [name, value] : environment) {
      made->variables_.push_back(Format("{}={}", name, value));
    }
    made->argv_ = Pointers(made->words_);
    made->envp_ = Pointers(made->variables_);
    return made;
  }

  void Exec() const { execve(program_.c_str(), argv_.data(), envp_.data()); }

 private:
  static std::vector<char*> Pointers(Strings& strings) {
    std::vector<char*> pointers;
    for (std::string& text : strings) pointers.push_back(text.data());
    pointers.push_back(nullptr);
    return pointers;
  }

  std::string program_;
  Strings words_;
  Strings variables_;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
};

struct Child {
  const SpawnOptions* options;
  const ExecArguments* arguments;
  // Copies of options->fds, all numbered above the places that they go to.
  std::vector<Fd> fds;
  int error_number = 0;
};

void ResetSignals() {
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

// Ambient capabilities are the ones that survive execve() for a user who is not root.
void MakeNamespaceCapabilitiesAmbient() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, 2> data{};
  if (syscall(SYS_capget, &header, data.data()) != 0) return;
  data[0].inheritable = data[0].permitted;
  syscall(SYS_capset, &header, data.data());
  for (const int capability : {CAP_SYS_ADMIN, CAP_NET_ADMIN}) {
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0);
  }
}

bool PrepareChild(const Child& child) {
  const SpawnOptions& options = *child.options;
  if (options.new_session) setsid();
  if (options.network_namespace >= 0 && setns(options.network_namespace, CLONE_NEWNET) != 0) {
    return false;
  }
  if (options.keep_namespace_capabilities) MakeNamespaceCapabilitiesAmbient();
  if (!options.working_folder.empty() && chdir(options.working_folder.c_str()) != 0) return false;
  int target = 0;
  for (const Fd& fd : child.fds) {
    if (dup2(fd.Get(), target++) < 0) return false;
  }
  CloseFrom(target);
  ResetSignals();
  return true;
}

__attribute__((no_sanitize("address"))) int RunChild(void* argument) {
  Child& child = *static_cast<Child*>(argument);
  if (PrepareChild(child)) child.arguments->Exec();
  child.error_number = errno;
  return 127;
}

}  // namespace

StringMap CurrentEnvironment() {
  StringMap environment;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const auto [name, value] = Cut(*entry, "=");
    environment.emplace(name, value);
  }
  return environment;
}

std::string GetEnv(const char* name) {
  const char* value = getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<std::string> FindProgram(const std::string& name, const std::string& path) {
  if (Contains(name, "/")) return name;
  for (const std::string& folder :
       Split(path.empty() ? "/usr/local/bin:/usr/bin:/bin" : path, ':')) {
    std::string candidate = Format("{}/{}", folder.empty() ? "." : folder, name);
    if (access(candidate.c_str(), X_OK) == 0 && !IsFolder(candidate)) return candidate;
  }
  return std::nullopt;
}

StatusOr<pid_t> Spawn(const SpawnOptions& options) {
  ASSIGN_OR_RETURN(
      const auto arguments,
      ExecArguments::Make(options.command,
                          options.environment ? *options.environment : CurrentEnvironment()));
  ASSIGN_OR_RETURN(const Fd null, Open("/dev/null", O_RDWR));
  Child child{.options = &options, .arguments = arguments.get()};
  for (const int fd : options.fds) {
    child.fds.emplace_back(
        fcntl(fd < 0 ? null.Get() : fd, F_DUPFD_CLOEXEC, static_cast<int>(options.fds.size())));
    if (!child.fds.back().IsOpen()) return SystemError("Cannot start {}", options.command[0]);
  }

  // posix_spawn() cannot enter a namespace, and fork() copies the page tables of a large service.
  struct alignas(16) Stack {
    std::array<char, size_t{64} << 10U> bytes;
  };
  const auto stack = std::make_unique_for_overwrite<Stack>();
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t pid = clone(RunChild, stack.get() + 1, CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
  const int error_number = pid < 0 ? errno : child.error_number;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);

  if (error_number == 0) return pid;
  if (pid > 0) WaitForExit(pid);
  return ErrorFromErrno(error_number, "Cannot run " + Quoted(options.command[0]));
}

Status Exec(const Strings& command, const StringMap& environment) {
  ASSIGN_OR_RETURN(const auto arguments, ExecArguments::Make(command, environment));
  signal(SIGPIPE, SIG_DFL);
  arguments->Exec();
  return SystemError("Cannot run {}", Quoted(command[0]));
}

int WaitForExit(pid_t pid) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0) return 127;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

StatusOr<Captured> Capture(SpawnOptions options) {
  ASSIGN_OR_RETURN(Pipe output, MakePipe());
  options.fds = {-1, output.write.Get(), output.write.Get()};
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(options));
  output.write.Close();
  const StatusOr<std::string> text = ReadToEnd(output.read.Get());
  return Captured{.exit_code = WaitForExit(pid), .output = text.value_or("")};
}

StatusOr<Fd> OpenPidFd(pid_t pid) {
  Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!process.IsOpen()) return SystemError("Cannot watch process {}", pid);
  return process;
}

void SignalPidFd(const Fd& process, int signal) {
  syscall(SYS_pidfd_send_signal, process.Get(), signal, nullptr, 0);
}

bool WaitUntilReadable(int fd, Nanos deadline) {
  pollfd entry{.fd = fd, .events = POLLIN};
  return TEMP_FAILURE_RETRY(poll(&entry, 1, MillisecondsUntil(deadline))) > 0;
}

StatusOr<Fd> ReceiveSignals(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : signals) sigaddset(&set, number);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  Fd fd(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd.IsOpen()) return SystemError("Cannot receive signals");
  return fd;
}

int NextSignal(const Fd& signals) {
  signalfd_siginfo info{};
  return read(signals.Get(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

std::string SignalName(int signal) {
  // In the order of their numbers, from 1. glibc has no such table before 2.32.
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
       "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
       "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"});
  static_assert(kNames.size() == SIGSYS);
  if (signal < 1 || signal > SIGSYS) return Format("signal {}", signal);
  return Format("SIG{}", kNames[signal - 1]);
}

Status EnterUserNamespace() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (unshare(CLONE_NEWUSER) != 0) return SystemError("Cannot make a user namespace");
  RETURN_IF_ERROR(WriteFile("/proc/self/setgroups", "deny"));
  RETURN_IF_ERROR(WriteFile("/proc/self/uid_map", Format("{0} {0} 1", user)));
  return WriteFile("/proc/self/gid_map", Format("{0} {0} 1", group));
}

void RaiseOpenFileLimit() {
  // Some programs loop over every possible descriptor, so a limit of a billion would hang them.
  constexpr rlim_t kEnough = 1U << 20U;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, kEnough));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace shunter
