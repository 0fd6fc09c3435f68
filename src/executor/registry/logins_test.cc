#include "executor/registry/logins.h"

#include "base/testing.h"

namespace shunter::executor {
namespace {

TEST(ImageNameTest, OnlyLatestWithoutADigestMoves) {
  const StringMap moving = {{"python", "docker.io/library/python"},
                            {"docker.io/python:latest", "docker.io/library/python"},
                            {"ada/trainer", "docker.io/ada/trainer"},
                            {"lab:5000/a/b", "lab:5000/a/b"}};
  for (const auto& [image, path] : moving) {
    EXPECT_TRUE(ImageName::Parse(image).Moves()) << image;
    EXPECT_EQ(ImageName::Parse(image).Path(), path);
  }
  for (const char* image : {"python:3.12", "lab:5000/a:1", "a@sha256:00", "a:latest@sha256:00"})
    EXPECT_FALSE(ImageName::Parse(image).Moves()) << image;
}

TEST(LoginsTest, ALoginGoesOnlyToItsOwnRegistry) {
  const Json auths = {{"https://index.docker.io/v1/", {{"auth", "aHViOmE6Yg=="}}},
                      {"lab.example/team", {{"username", "team"}, {"password", "t"}}},
                      {"*.pkg.example", {{"username", "wild"}, {"password", "w"}}},
                      {"helped.example", Json::object()}};
  const std::map<std::string, RegistryLogins> cases = {
      {"python", {{.user = "hub", .password = "a:b"}}},
      {"lab.example/team/a:1", {{.user = "team", .password = "t"}}},
      {"us.pkg.example/a", {{.user = "wild", .password = "w"}}},
      {"lab.example/teammate/a", {}},
      {"lab.example:5000/team/a", {}},
      {"us.pkg.example.org/a", {}},
      {"helped.example/a", {}}};
  for (const auto& [image, expected] : cases) {
    RegistryLogins logins;
    AddLogins(auths, ImageName::Parse(image), logins);
    EXPECT_TRUE(logins == expected) << image;
  }
}

}  // namespace
}  // namespace shunter::executor
