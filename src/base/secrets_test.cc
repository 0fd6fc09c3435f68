#include "base/secrets.h"

#include "base/testing.h"

namespace shunter {
namespace {

TEST(SecretsTest, SeparatesCredentialsFromTheRestOfAValue) {
  const std::vector<std::tuple<std::string, std::string, std::string, Strings>> cases = {
      {"HF_TOKEN", "hf_abc", "", {"hf_abc"}},
      {"HF_TOKEN_WRITE", "hf_abc", "", {"hf_abc"}},
      {"UV_INDEX_OWN_PASSWORD", "pass", "", {"pass"}},
      {"PIP_INDEX_URL", "https://me:p%40,s@host/a@b", "https://host/a@b", {"p%40,s", "p@,s"}},
      {"PIP_INDEX_URL", "https://lone-token@host", "https://host", {"lone-token"}},
      {"PIP_INDEX_URL", "https://me@host", "https://host", {}},
      {"UV_INDEX",
       "https://a:one@x  n=https://b:three@y",
       "https://x  n=https://y",
       {"three", "one"}},
      {"CONDA_CHANNELS", "a,https://x/t/0123456789abcdef/c", "a,https://x/c", {"0123456789abcdef"}},
      {"PIP_FIND_LINKS", "https://x/w?v=1&sig=abc", "https://x/w", {"abc"}},
      {"http_proxy", "me:a/b@proxy:3128", "proxy:3128", {"a/b"}},
  };
  for (const auto& [name, value, rest, secrets] : cases) {
    SCOPED_TRACE(value);
    EXPECT_TRUE(HoldsSecret(name, value));
    EXPECT_EQ(WithoutSecrets(name, value), rest);
    EXPECT_EQ(SecretsIn({{name, value}}), secrets);
  }
}

TEST(SecretsTest, TakesOnlyTheVariablesThatHoldOne) {
  const StringMap harmless = {{"HF_TOKEN_PATH", "/home/me/token"},
                              {"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"},
                              {"GOOGLE_APPLICATION_CREDENTIALS", "/home/me/key.json"},
                              {"UV_PUBLISH_TOKEN", ""},
                              {"PIP_FIND_LINKS", "git+ssh://git@host/repo https://host/@scope?v=1"},
                              {"PATH", "/opt/python@3.12/bin"},
                              {"no_proxy", "localhost,a@b"}};
  StringMap variables = harmless;
  variables["HF_TOKEN"] = "hf_abc";
  EXPECT_EQ(TakeSecrets(variables), (StringMap{{"HF_TOKEN", "hf_abc"}}));
  EXPECT_EQ(variables, harmless);
}

}  // namespace
}  // namespace shunter
