#include "executor/remote/remote_shells.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "base/mutex.h"
#include "node/remote/letters.h"

namespace shunter::executor {
namespace {

using supervisor::Mailbox;
using supervisor::ShellFolder;

Strings OpenShells(const std::string& shells_folder) {
  Strings names = ListFolder(shells_folder).value_or(Strings());
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  return names;
}

// A client numbers its letters from 1 again whenever its mailbox is empty. So they move to a second
// one, with numbers that never repeat, and stay there until the agent says that it has them.
remote::Letters TypedAfter(const ShellFolder& shell, int64_t confirmed) {
  // An inquiry whose connection was lost may still be waiting.
  static Mutex mutex;
  const MutexLock lock(mutex);
  const Mailbox typed = shell.ToShell();
  const Mailbox sent(shell.Path() + "/sent");
  mkdir(sent.Path().c_str(), 0700);
  // The last stays, to show how far the numbers have come.
  remote::RemoveLettersThrough(sent, confirmed - 1);
  const std::vector<int64_t> held = sent.Numbers().value_or(std::vector<int64_t>());
  if (int64_t last = held.empty() ? 0 : held.back(); last == confirmed) {
    for (const int64_t number : typed.Numbers().value_or(std::vector<int64_t>())) {
      const StatusOr<supervisor::Letter> letter = typed.Read(number);
      if (!letter.ok() || !sent.Post(++last, *letter).ok()) break;
      typed.Remove(number);
    }
  }
  return remote::LettersAfter(sent, confirmed, SIZE_MAX);
}

}  // namespace

Status StorePrinted(const std::string& shells_folder, const remote::Report& report,
                    remote::Receipt& receipt) {
  if (const std::string mark = supervisor::TerminalMarkIn(shells_folder);
      report.has_terminal && !Exists(mark))
    RETURN_IF_ERROR(WriteFile(mark, ""));
  if (report.printed.empty()) return OkStatus();
  for (const std::string& name : OpenShells(shells_folder)) {
    const auto printed = report.printed.find(name);
    if (printed == report.printed.end()) continue;
    const Mailbox mailbox = ShellFolder(JoinPath(shells_folder, name)).FromShell();
    // The client may just have hung up.
    RETURN_IF_ERROR(UnlessNotFound(remote::PostLetters(printed->second, mailbox)));
    const std::vector<int64_t> unread = mailbox.Numbers().value_or(std::vector<int64_t>());
    if (!unread.empty()) receipt.first_unread[name] = unread.front();
  }
  return OkStatus();
}

std::map<std::string, remote::ShellNews> TakeTyped(const std::string& shells_folder,
                                                   const remote::Inquiry& inquiry) {
  std::map<std::string, remote::ShellNews> shells;
  for (const std::string& name : OpenShells(shells_folder)) {
    const ShellFolder shell(JoinPath(shells_folder, name));
    if (std::ranges::count(inquiry.closed_shells, name) > 0) RemoveTree(shell.Path()).IgnoreError();
    const StatusOr<std::string> request = ReadFile(shell.RequestFile());
    if (!request.ok()) continue;
    remote::ShellNews& news = shells[name];
    news = {.request = *request, .pulse = ReadFile(shell.Pulse()).value_or("")};
    if (const auto room = inquiry.typed_through.find(name); room != inquiry.typed_through.end())
      news.typed = TypedAfter(shell, room->second);
  }
  return shells;
}

}  // namespace shunter::executor
