#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "api/resource/fields.h"
#include "base/version.h"

namespace shunter::cli {
namespace {

CLI::Option* Dressed(CLI::Option* option, const std::string& type) {
  return option->type_name(type)->required(option->get_positional());
}

// The command that parsing got as far as, and those that lead to it.
std::vector<CLI::App*> Chain(CLI::App& app) {
  std::vector<CLI::App*> chain = {&app};
  while (!chain.back()->get_subcommands().empty())
    chain.push_back(chain.back()->get_subcommands().front());
  return chain;
}

Status Complaint(CLI::App& app, std::string_view problem) {
  Strings path;
  Strings known;
  for (CLI::App* command : Chain(app)) {
    path.push_back(command->get_name());
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
  }
  const Strings unknown = app.remaining(/*recurse=*/true);
  std::string message(problem);
  if (!unknown.empty()) {
    if (!unknown[0].starts_with('-')) {
      known.clear();
      for (const CLI::App* command : Chain(app).back()->get_subcommands({}))
        known.push_back(command->get_name());
    }
    message = Format("Unexpected {}.{}", Quoted(unknown[0]),
                     resource::DidYouMean(Cut(unknown[0], "=").first, known));
  }
  return InvalidArgument("{}{} See `{} --help`.", message,
                         message.ends_with('.') || message.ends_with('?') ? "" : ".",
                         Join(path, " "));
}

CommandOutline OutlineOf(const CLI::App& app) {
  CommandOutline outline{.name = app.get_name(), .help = app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    const bool inherited = option == app.get_help_ptr() && app.get_parent() != nullptr;
    if (option->get_group().empty() || inherited) continue;
    outline.flags.push_back({.names = Split(option->get_name(true, !option->get_positional()), ','),
                             .takes_value = option->get_items_expected_max() > 0,
                             .value = option->get_type_name(),
                             .help = option->get_description()});
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    if (!command->get_group().empty()) outline.commands.push_back(OutlineOf(*command));
  }
  return outline;
}

}  // namespace

Command Command::Subcommand(const std::string& name, const std::string& help) const {
  return {app_->add_subcommand(name, help)->group("Commands"), chosen_};
}

Command Command::HiddenSubcommand(const std::string& name) const {
  return {app_->add_subcommand(name)->group(""), chosen_};
}

Command Command::InSection(const std::string& title) const {
  Command same = *this;
  same.section_ = title;
  return same;
}

bool Command::Has(const std::string& flag) const {
  for (const CLI::App* app = app_; app != nullptr; app = app->get_parent()) {
    if (app->get_option_no_throw(flag) != nullptr) return true;
  }
  return false;
}

void Command::Runs(Runner runner) const {
  // A subcommand's callback comes before that of the command above it, and prevails.
  app_->callback([chosen = chosen_, runner = std::move(runner)] {
    if (!*chosen) *chosen = runner;
  });
}

void Command::RunsWithOutline(
    std::function<StatusOr<int>(Context&, const CommandOutline&)> runner) const {
  // The parser is gone by the time a runner runs.
  app_->callback([top = app_->get_parent(), chosen = chosen_, runner = std::move(runner)] {
    *chosen = [runner, outline = OutlineOf(*top)](Context& context) {
      return runner(context, outline);
    };
  });
}

void Command::RunsWithGiven(std::function<StatusOr<int>(Context&, const Strings&)> runner) const {
  app_->callback([app = app_, chosen = chosen_, runner = std::move(runner)] {
    Strings given;
    for (const CLI::Option* option : app->get_options()) {
      if (!option->empty() && !option->get_positional()) given.push_back(option->get_name());
    }
    *chosen = [runner, given](Context& context) { return runner(context, given); };
  });
}

void Command::Add(const std::string& name, std::string& value, const std::string& help,
                  const std::string& type) const {
  Dressed(app_->add_option(name, value, help)->group(section_), type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

void Command::Add(const std::string& name, Strings& values, const std::string& help,
                  const std::string& type) const {
  CLI::Option* option = Dressed(app_->add_option(name, values, help)->group(section_), type);
  // A repeated flag takes one value each time, so that it cannot swallow a file's name.
  if (!option->get_positional()) option->allow_extra_args(false);
}

void Command::Add(const std::string& name, std::optional<int64_t>& value, int64_t least,
                  const std::string& help) const {
  const auto set = [&value, least, name](const std::string& text) {
    value = ParseInt(text);
    if (value < least || value > INT32_MAX) {
      throw CLI::ValidationError(
          Format("{} must be a whole number from {} up, not {}", name, least, Quoted(text)));
    }
  };
  app_->add_option_function<std::string>(name, set, help)->type_name("N")->group(section_);
}

void Command::Add(const std::string& name, bool& value, const std::string& help) const {
  app_->add_flag(name, value, help)->group(section_);
}

void Command::Optional(const std::string& name, Strings& values, const std::string& help) const {
  app_->add_option(name, values, help)->type_name("");
}

void Command::Hidden(const std::string& name, bool& value) const {
  app_->add_flag(name, value)->group("");
}

StatusOr<Runner> ParseCommandLine(const Strings& words,
                                  const std::function<void(const Command&)>& declare) {
  CLI::App app("Runs Vertex AI training jobs, unchanged, on your own machine.", "shunter");
  app.set_version_flag("--version", Format("shunter {}", kVersion));
  app.require_subcommand(0, 1);
  app.fallthrough();  // The common flags may come after a command too.
  Runner chosen;
  declare(Command(&app, &chosen));
  try {
    app.parse(Strings(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Runner();
  } catch (const CLI::ParseError& error) {
    return Complaint(app, error.what());
  }
  if (chosen) return chosen;
  return InvalidArgument("Name a command.\n\n{}", Trim(app.help()));
}

}  // namespace shunter::cli
