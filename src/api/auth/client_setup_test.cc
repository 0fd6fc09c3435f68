#include "api/auth/client_setup.h"

#include "api/auth/certificates.h"
#include "api/auth/shell.h"
#include "api/auth/tokens.h"
#include "base/testing.h"

namespace shunter::auth {
namespace {

TEST(ClientSetupTest, NoProxyKeepsNothingThatCouldMatchGoogle) {
  const StringMap variables = ClientVariables(
      {.direct_hosts = Split(
           "*, "
           ".googleapis.com,storage.googleapis.com:443,com,*.COM,apis.com,,intranet,10.0.0.0/8,::1",
           ',')});
  EXPECT_EQ(variables.at("no_proxy"),
            "localhost,127.0.0.1,::1,metadata.google.internal.,intranet,10.0.0.0/8");
}

TEST(TokensTest, ATokenCannotBeMadeIntoAnother) {
  const TemporaryFolder folder;
  const Tokens tokens = Must(Tokens::LoadOrCreate(folder / "token"));
  EXPECT_EQ(Must(tokens.Verify(tokens.ForAttempt("j1-1"))).attempt, "j1-1");
  EXPECT_EQ(Must(Must(Tokens::Load(folder / "token")).Verify(tokens.ForShell("ab"))).shell, "ab");
  EXPECT_EQ(Must(tokens.Verify(tokens.ForReplica("j1-1", "workerpool1-0"))).replica,
            "workerpool1-0");
  for (const std::string& forged :
       Strings{"", "shell..", ReplaceAll(tokens.ForAttempt("j1-1"), "attempt", "shell"),
               ReplaceAll(tokens.ForAttempt("j1-1"), "j1-1", "j1-2"),
               ReplaceAll(tokens.ForReplica("j1-1", "a"), "j1-1", "j1-2")}) {
    EXPECT_THAT(Outcome(tokens.Verify(forged)), HasSubstr("UNAUTHENTICATED")) << forged;
  }
}

TEST(ShellTest, KeepsTheMachinesVariablesAndTheUsersOwnProxy) {
  const TemporaryFolder folder;
  const StateFolder state(folder.Path());
  Must(EnsureCertificates(state.Certificates()));
  const StringMap outer = {
      {"PATH", "/opt/bin"}, {"WANDB_API_KEY", "secret"}, {"https_proxy", "http://127.0.0.1:3128"}};
  const Shell shell = Must(RecordShell(state, outer));
  EXPECT_EQ(Must(LoadShell(state, shell.id)).environment.at("PATH"), "/opt/bin");
  EXPECT_FALSE(shell.environment.contains("WANDB_API_KEY"));

  StringMap inner =
      ClientVariables({.address = "127.0.0.1:1",
                       .trust_bundle = shell.environment.at(kTrustBundleVariable),
                       .upstream_proxy = shell.environment.at(kUpstreamProxyVariable)});
  inner.insert(outer.begin(), outer.end());
  const Shell again = Must(RecordShell(state, inner));
  EXPECT_EQ(again.environment.at(kUpstreamProxyVariable), "http://127.0.0.1:3128");
  EXPECT_EQ(again.environment.at(kTrustBundleVariable), shell.environment.at(kTrustBundleVariable));
}

}  // namespace
}  // namespace shunter::auth
