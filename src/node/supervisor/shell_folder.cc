#include "node/supervisor/shell_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/short_path.h"

namespace shunter::supervisor {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ShellRequest, command, rows, columns)

StatusOr<ShellRequest> ParseShellRequest(std::string_view text) {
  return ParseJsonAs<ShellRequest>(text);
}

StatusOr<std::vector<int64_t>> Mailbox::Numbers() const {
  ASSIGN_OR_RETURN(const Strings names, ListFolder(path_));
  std::vector<int64_t> numbers;
  for (const std::string& name : names) {
    if (const std::optional<int64_t> number = ParseInt(name)) numbers.push_back(*number);
  }
  return numbers;
}

Status Mailbox::Post(int64_t number, const Letter& letter) const {
  return ReplaceFile(FileOf(number), static_cast<char>(letter.kind) + letter.data,
                     Durability::kSurvivesProcess);
}

StatusOr<Letter> Mailbox::Read(int64_t number) const {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(FileOf(number)));
  if (bytes.empty()) return DataLoss("{} is empty.", FileOf(number));
  return Letter{.kind = static_cast<Letter::Kind>(bytes[0]), .data = bytes.substr(1)};
}

void Mailbox::Remove(int64_t number) const { unlink(ShortPath(FileOf(number)).Get()); }

Status ShellFolder::Create(const ShellRequest& request) const {
  const ShellFolder draft(Format("{}/.{}", ParentOf(path_), BaseName(path_)));
  for (const std::string& folder :
       {draft.Path(), draft.ToShell().Path(), draft.FromShell().Path()}) {
    if (mkdir(ShortPath(folder).Get(), 0700) != 0) return SystemError("Cannot make {}", folder);
  }
  RETURN_IF_ERROR(WriteFile(draft.RequestFile(), DumpJson(request)));
  if (rename(ShortPath(draft.Path()).Get(), ShortPath(path_).Get()) == 0) return OkStatus();
  return SystemError("Cannot make {}", path_);
}

StatusOr<ShellRequest> ShellFolder::Request() const {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(RequestFile()));
  return ParseShellRequest(text);
}

}  // namespace shunter::supervisor
