#include <filesystem>

#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

// Each asks the program itself, so it stays right through upgrades.
const StringMap& CompletionScripts() {
  static const StringMap kScripts = {{"bash", R"(_shunter() {
  mapfile -t COMPREPLY < <("$1" complete-words -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _shunter shunter)"},
                                     {"zsh", R"sh(#compdef shunter
_shunter() {
  local -a found
  found=(${(f)"$(${(Q)words[1]} complete-words -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _shunter ]]; then _shunter; else compdef _shunter shunter; fi)sh"},
                                     {"fish", R"(function __shunter_complete
    set -l words (commandline -opc)
    set -l begun (commandline -ct)
    $words[1] complete-words -- $words[2..] "$begun" 2>/dev/null | string match -r '.+'
    or __fish_complete_path "$begun"
end
complete -c shunter -f -a '(__shunter_complete)')"}};
  return kScripts;
}

// One word of a unit's command line.
std::string UnitWord(const std::string& word) {
  if (ShellQuoted(word) == word && !Contains(word, "%")) return word;
  std::string text = ReplaceAll(ReplaceAll(word, "\\", "\\\\"), "\"", "\\\"");
  return Format("\"{}\"", ReplaceAll(ReplaceAll(text, "%", "%%"), "\n", "\\n"));
}

std::string Unit(const Context& context) {
  std::error_code unknown;
  std::string command = UnitWord(std::filesystem::read_symlink("/proc/self/exe", unknown));
  if (!context.Flags().state.empty())
    command += " --state " + UnitWord(ReplaceAll(context.State().Path(), "$", "$$"));
  return Format(R"([Unit]
Description=shunter, a training service with the API of Vertex AI
Documentation=man:shunter(1)

[Service]
# A command may have started a service of its own.
ExecStartPre={0} stop
ExecStart={0} serve
Restart=on-failure
RestartSec=2
# Jobs outlive the service, and the next one takes them over.
KillMode=process
# A replica that runs out of memory is its job's affair.
OOMPolicy=continue
TasksMax=infinity

[Install]
WantedBy=default.target)",
                command);
}

StatusOr<int> Printed(std::string_view text) {
  RETURN_IF_ERROR(Print(text));
  return kExitSuccess;
}

}  // namespace

void AddInstallCommands(const Command& top) {
  auto shell = std::make_shared<std::string>();
  const Command completion = top.Subcommand("completion", "Print a shell's completion script");
  completion.Add("SHELL", *shell, "bash, zsh or fish", "bash|zsh|fish");
  completion.Runs([shell](Context&) -> StatusOr<int> {
    const std::string script = Lookup(CompletionScripts(), *shell);
    if (!script.empty()) return Printed(script);
    return InvalidArgument("There is no completion for {}. Choose bash, zsh or fish.",
                           Quoted(*shell));
  });
  top.Subcommand("manual", "Print the manual page, in roff")
      .RunsWithOutline(
          [](Context&, const CommandOutline& all) { return Printed(ManualPage(all)); });
  top.Subcommand("systemd-unit", "Print a user unit that keeps the service running")
      .Runs([](Context& context) { return Printed(Unit(context)); });
  top.HiddenSubcommand("complete-words")
      .RunsWithOutline([](Context& context, const CommandOutline& all) {
        const Strings found = Completions(all, context.Flags().command.value_or(Strings()));
        return found.empty() ? kExitSuccess : Printed(Join(found, "\n"));
      });
}

}  // namespace shunter::cli
