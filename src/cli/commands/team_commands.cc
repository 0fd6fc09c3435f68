// `tokens`, where a team's service runs, and `login` and `logout`, where its members work.
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "api/auth/named_tokens.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "client/local_service.h"
#include "client/logins.h"
#include "net/tunnel.h"

namespace shunter::cli {
namespace {

struct LoginFlags {
  Strings url;
  std::string name;
  std::string fingerprint;
  std::string roots_file;
};

StatusOr<auth::NamedTokens> TokensOf(const Context& context) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  RETURN_IF_ERROR(context.RequireLocal());
  return auth::NamedTokens(context.State().NamedTokens());
}

StatusOr<int> CreateToken(Context& context, const std::string& name, bool admin) {
  ASSIGN_OR_RETURN(const auth::NamedTokens tokens, TokensOf(context));
  RETURN_IF_ERROR(client::PrepareStateFolder(context.State()));
  ASSIGN_OR_RETURN(const std::string token, tokens.Create(name, admin));
  RETURN_IF_ERROR(
      Print(context.Flags().json ? DumpJson({{"name", name}, {"token", token}}, 2) : token));
  Notice(admin ? "It is shown only now. Its holder may change and delete all that anybody has here."
               : "It is shown only now. Its holder can run jobs, and see everybody's.");
  return kExitSuccess;
}

StatusOr<int> ListTokens(Context& context) {
  ASSIGN_OR_RETURN(const auth::NamedTokens tokens, TokensOf(context));
  Json all = Json::array();
  std::vector<Strings> rows = {{"NAME", "ROLE", "CREATED"}};
  for (const auto& [name, time, admin] : tokens.List()) {
    all.push_back({{"name", name}, {"admin", admin}, {"createTime", FormatTimestamp(time)}});
    rows.push_back({name, admin ? "administrator" : "member", FormatTimestamp(time)});
  }
  RETURN_IF_ERROR(context.Flags().json ? Print(DumpJson(all, 2)) : PrintTable(rows));
  return kExitSuccess;
}

StatusOr<int> RevokeToken(Context& context, const std::string& name) {
  ASSIGN_OR_RETURN(const auth::NamedTokens tokens, TokensOf(context));
  RETURN_IF_ERROR(tokens.Revoke(name));
  Notice(Format("The token {} is revoked. Its jobs go on; `shunter jobs cancel` ends them.", name));
  return kExitSuccess;
}

// Never from an argument, which other users and the shell's history would see.
StatusOr<std::string> ReadToken() {
  termios before{};
  const bool typed = tcgetattr(STDIN_FILENO, &before) == 0;
  if (typed) {
    termios silent = before;
    silent.c_lflag &= ~static_cast<tcflag_t>(ECHO);
    tcsetattr(STDIN_FILENO, TCSANOW, &silent);
    Notice("Paste the token from `shunter tokens create`:");
  }
  std::string token;
  std::cin >> token;
  if (typed) tcsetattr(STDIN_FILENO, TCSAFLUSH, &before);
  if (token.starts_with("\xEF\xBB\xBF")) token.erase(0, 3);
  const auto plain = [](unsigned char c) { return c > ' ' && c < 0x7F; };
  if (auth::NamedTokens::IsOne(token) && std::ranges::all_of(token, plain)) return token;
  return InvalidArgument(
      "Standard input holds no token. Give what `shunter tokens create` printed, which begins with "
      "\"member.\", as plain UTF-8 text.");
}

Status CheckLoginName(const std::string& name) {
  const bool plain = !name.empty() && name.size() <= 253 && name[0] != '.' && name[0] != '-' &&
                     ToLower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._:-") ==
                         std::string::npos;
  if (plain && name != "local" && name != "vertex") return OkStatus();
  return InvalidArgument("{} cannot name a target. Choose another with --name.", Quoted(name));
}

StatusOr<int> ListLogins(const Context& context) {
  Json all = Json::array();
  std::vector<Strings> rows = {{"TARGET", "URL"}};
  for (const std::string& name : client::LoginNames()) {
    const std::string url = client::LoadLogin(name).value_or(client::Login{.url = "?"}).url;
    all.push_back({{"name", name}, {"url", url}});
    rows.push_back({name, url});
  }
  RETURN_IF_ERROR(context.Flags().json ? Print(DumpJson(all, 2)) : PrintTable(rows));
  return kExitSuccess;
}

StatusOr<int> LogIn(Context& context, const LoginFlags& flags) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  if (flags.url.empty()) return ListLogins(context);
  ASSIGN_OR_RETURN(client::Login login,
                   client::LoginTo(Join(flags.url, " "), flags.fingerprint, flags.roots_file));
  const std::string host = Url::Parse(login.url, "https").value_or(Url()).endpoint.host;
  const std::string name = flags.name.empty() ? host : flags.name;
  RETURN_IF_ERROR(CheckLoginName(name));
  ASSIGN_OR_RETURN(login.token, ReadToken());
  const StatusOr<Json> caller = client::TeamConnection(login).Call("GET", "/shunter/v1/caller");
  if (absl::IsFailedPrecondition(caller.status()) && flags.fingerprint.empty()) {
    return FailedPrecondition(
        "{} Give its roots with --ca-file, or the --fingerprint that `shunter status` shows where "
        "the service runs.",
        MessageOf(caller.status()));
  }
  RETURN_IF_ERROR(caller.status());
  RETURN_IF_ERROR(client::StoreLogin(name, login));
  Notice(Format("Logged in as {0}. Use --target {1}, or export SHUNTER_TARGET={1}.",
                Printable(JsonString(*caller, "name")), name));
  return kExitSuccess;
}

StatusOr<int> LogOut(Context& context, const std::string& name) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  if (std::ranges::count(client::LoginNames(), name) == 0)
    return NotFound("There is no login {}. `shunter login` lists them.", Quoted(name));
  RETURN_IF_ERROR(RemoveTree(client::LoginFolder(name)));
  return kExitSuccess;
}

}  // namespace

void AddTeamCommands(const Command& top) {
  const auto name = std::make_shared<std::string>();
  const auto takes_name = [&](const Command& command, const std::string& help, const auto& run) {
    command.Add("NAME", *name, help);
    command.Runs([name, run](Context& context) { return run(context, *name); });
  };
  const Command tokens = top.Subcommand("tokens", "Manage the tokens of a team's service");
  const Command create = tokens.Subcommand("create", "Make a token and print it");
  const auto admin = std::make_shared<bool>();
  create.Add("--admin", *admin, "Its holder may do all, to anybody's jobs and buckets");
  takes_name(create, "Whose it is; they own what is made with it",
             [admin](Context& context, const std::string& member) {
               return CreateToken(context, member, *admin);
             });
  tokens.Subcommand("list", "List the tokens").Runs(ListTokens);
  takes_name(tokens.Subcommand("revoke", "End a token at once"), "The token's name", RevokeToken);

  const Command login = top.Subcommand("login", "Make a team's service a target, or list those");
  const auto flags = std::make_shared<LoginFlags>();
  login.Optional("URL", flags->url, "https://HOST:PORT; the token is read from standard input");
  login.Add("--name", flags->name, "The target's name (default: the host)", "NAME");
  login.Add("--fingerprint", flags->fingerprint, "Trust the certificate with this key",
            "sha256//...");
  login.Add("--ca-file", flags->roots_file, "Trust these roots", "FILE");
  login.Runs([flags](Context& context) { return LogIn(context, *flags); });
  takes_name(top.Subcommand("logout", "Forget a team's service and its token"), "The target",
             LogOut);
}

}  // namespace shunter::cli
