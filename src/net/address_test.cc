#include "net/address.h"

#include "base/testing.h"

namespace shunter {
namespace {

TEST(EndpointTest, ReadsHostsAndPortsAndRefusesAllElse) {
  EXPECT_EQ(Endpoint::Parse("Node-1.Example.:80"), (Endpoint{"node-1.example", 80}));
  EXPECT_EQ(Endpoint::Parse(":0"), Endpoint());
  EXPECT_EQ(Must(Endpoint::Parse("[fd00::7]", 443)).Text(), "[fd00::7]:443");
  for (const char* text : {"a", "a:", "a:b", "a:65536", "a:99999999999999999999", "a b:1", "a;b:1",
                           "::1:5", "me@a:1", "a%0d:1", "http://a:1", "a:1/"})
    EXPECT_EQ(Endpoint::Parse(text), std::nullopt) << text;
}

TEST(UrlTest, ReadsAProxyAsPeopleWriteIt) {
  const Url url = Must(Url::Parse("HTTP://me:p@ss#%21@proxy/", "https"));
  EXPECT_EQ(std::tie(url.scheme, url.credentials, url.rest), std::tuple("http", "me:p@ss#!", "/"));
  EXPECT_EQ(url.endpoint.Text(), "proxy:80");
  EXPECT_EQ(Must(Url::Parse("proxy:3128", "http")).endpoint.Text(), "proxy:3128");
  EXPECT_FALSE(Url::Parse("http://:80", "http"));
}

}  // namespace
}  // namespace shunter
