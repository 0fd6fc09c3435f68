#include "cli/command_outline.h"

#include <algorithm>

#include "base/version.h"

namespace shunter::cli {
namespace {

using Flag = CommandOutline::Flag;

// A word in capitals, such as LOGIN, stands for something else.
Strings ChoicesOf(const Flag& flag) {
  Strings choices = Contains(flag.value, "|") ? Split(flag.value, '|') : Strings();
  std::erase_if(choices, [](const std::string& choice) { return choice != ToLower(choice); });
  return choices;
}

// Where the words before the last have led.
struct Place {
  const CommandOutline* command = nullptr;
  // Its own, and those of the commands above it.
  std::vector<const Flag*> flags;
  const Flag* awaiting_value = nullptr;

  void Enter(const CommandOutline& next) {
    command = &next;
    for (const Flag& flag : next.flags) flags.push_back(&flag);
  }

  const Flag* FlagNamed(std::string_view name) const {
    const auto found = std::ranges::find_if(flags, [&](const Flag* flag) {
      return !flag->IsPositional() && std::ranges::count(flag->names, name) > 0;
    });
    return found == flags.end() ? nullptr : *found;
  }

  void Pass(const std::string& word) {
    // Bash makes three words of --flag=value.
    if (awaiting_value != nullptr) {
      if (word != "=") awaiting_value = nullptr;
    } else if (const Flag* flag = FlagNamed(word); flag != nullptr && flag->takes_value) {
      awaiting_value = flag;
    } else if (const auto next = std::ranges::find(command->commands, word, &CommandOutline::name);
               next != command->commands.end()) {
      Enter(*next);
    }
  }

  Strings Candidates(const std::string& begun) const {
    if (awaiting_value != nullptr) return ChoicesOf(*awaiting_value);
    Strings all;
    if (begun.starts_with('-')) {
      for (const Flag* flag : flags) all.push_back(flag->names.back());
      return all;
    }
    for (const CommandOutline& next : command->commands) all.push_back(next.name);
    for (const Flag& flag : command->flags) {
      if (flag.IsPositional()) std::ranges::copy(ChoicesOf(flag), std::back_inserter(all));
    }
    return all;
  }
};

std::string Roff(std::string_view text) {
  return "\\&" + ReplaceAll(ReplaceAll(ReplaceAll(text, "\\", "\\e"), "-", "\\-"), "\n", " ");
}

void AddFlags(const CommandOutline& command, std::string& page) {
  for (const Flag& flag : command.flags) {
    const std::string value = flag.value.empty() ? "VALUE" : flag.value;
    page +=
        Format(".TP\n\\fB{}\\fR{}\n{}\n", Roff(Join(flag.names, ", ")),
               flag.takes_value && !flag.IsPositional() ? Format(" \\fI{}\\fR", Roff(value)) : "",
               Roff(flag.help));
  }
}

void AddCommands(const CommandOutline& parent, const std::string& path, std::string& page) {
  for (const CommandOutline& command : parent.commands) {
    const std::string name = Format("{} {}", path, command.name);
    page += Format(".SS \"{}\"\n{}.\n", Roff(name), Roff(command.help));
    AddFlags(command, page);
    AddCommands(command, name, page);
  }
}

constexpr std::string_view kManualEnd = R"(.SH ENVIRONMENT
.TP
.B SHUNTER_STATE
The state folder. The default is \fIshunter\fR in \fBXDG_STATE_HOME\fR or \fI~/.local/state\fR.
.TP
.B SHUNTER_CONFIG
The configuration file. The default is \fIshunter/config.yaml\fR in \fBXDG_CONFIG_HOME\fR or
\fI~/.config\fR.
.TP
.B SHUNTER_TARGET
The default of \fB\-\-target\fR.
.SH "EXIT STATUS"
0 for success, 1 for a job or an operation that failed, and 2 for input that was refused.
.SH EXAMPLES
.nf
shunter run \-\-workers 2 \-\- printenv RANK
shunter run job.yaml
shunter exec \-\- python3 submit.py
.fi)";

}  // namespace

Strings Completions(const CommandOutline& top, const Strings& words) {
  if (words.empty()) return {};
  Place place;
  place.Enter(top);
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i] == "--") return {};
    place.Pass(words[i]);
  }
  Strings candidates = place.Candidates(words.back());
  const std::string begun = words.back() == "=" ? "" : words.back();
  std::erase_if(candidates, [&](const std::string& word) { return !word.starts_with(begun); });
  return candidates;
}

std::string ManualPage(const CommandOutline& top) {
  std::string page = Format(
      ".TH SHUNTER 1 \"\" \"shunter {}\"\n.ad l\n.nh\n"
      ".SH NAME\nshunter \\- run Vertex AI training jobs on your own machines\n"
      ".SH SYNOPSIS\n.B shunter\n.I COMMAND\n[\\fIOPTIONS\\fR] [\\fB\\-\\-\\fR \\fIARGUMENTS\\fR]\n"
      ".SH DESCRIPTION\n{}\nA command that needs the service starts it.\n"
      ".SH \"OPTIONS OF EVERY COMMAND\"\n",
      kVersion, Roff(top.help));
  AddFlags(top, page);
  page += ".SH COMMANDS\n";
  AddCommands(top, top.name, page);
  return page.append(kManualEnd);
}

}  // namespace shunter::cli
