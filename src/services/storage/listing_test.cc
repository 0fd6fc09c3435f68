#include "services/storage/listing.h"

#include <random>
#include <set>

#include "base/encoding.h"
#include "base/testing.h"
#include "services/storage/hashes.h"
#include "services/storage/object_name.h"

namespace shunter::storage {
namespace {

// What Cloud Storage would list, worked out from the flat set of names.
Strings Expected(const std::set<std::string>& names, const ListQuery& query) {
  std::set<std::string> listed;
  for (const std::string& name : names) {
    if (!name.starts_with(query.prefix)) continue;
    const size_t cut = query.delimiter.empty() ? std::string::npos
                                               : name.find(query.delimiter, query.prefix.size());
    listed.insert(cut == std::string::npos ? name : name.substr(0, cut + query.delimiter.size()));
  }
  return {listed.begin(), listed.end()};
}

Strings AllPages(const Bucket& bucket, ListQuery query) {
  Strings listed;
  FolderCache cache;
  do {
    const auto never = [](const std::string&) { return false; };
    ListPage page = Must(ListNames(bucket, query, {.is_object = never, .is_hidden = never}, cache));
    EXPECT_LE(page.objects.size() + page.prefixes.size(), query.limit);
    std::ranges::merge(page.objects, page.prefixes, std::back_inserter(listed));
    query.start = page.next;
  } while (!query.start.empty());
  return listed;
}

TEST(ListNamesTest, AgreesWithAFlatNamespaceForAnyPrefixDelimiterAndPageSize) {
  std::mt19937 random(4);
  // '-' and '.' sort before '/', and '0' after it: the order of folders is not that of names.
  const auto random_text = [&](size_t length) {
    std::string text;
    while (text.size() < length) text += std::string_view("a-0//")[random() % 5];
    return text;
  };
  const TemporaryFolder folder;
  const TemporaryFolder staging;
  const Bucket bucket = Must(Bucket::Open("b", folder.Path()));
  std::set<std::string> names;
  for (int i = 0; i < 80; ++i) {
    const std::string name = random_text(random() % 6) + ".x";
    Must(WriteFile(staging / "file", ""));
    Must(bucket.MoveIn(staging / "file", Must(PathOfObject(name))));
    names.insert(name);
  }
  for (int round = 0; round < 300; ++round) {
    const ListQuery query{.prefix = random_text(random() % 3),
                          .delimiter = random_text(random() % 3),
                          .limit = 1 + random() % 9};
    ASSERT_EQ(AllPages(bucket, query), Expected(names, query))
        << "prefix " << query.prefix << ", delimiter " << query.delimiter;
  }
}

TEST(ObjectNameTest, RefusesNamesThatWouldMeanAnotherPlace) {
  for (const std::string& name :
       Strings{"", "..", "a/../b", "./a", "a/.", "a\nb", std::string("a\0b", 3), "\xFF",
               ".shunter-uploads/x", std::string(256, 'a')}) {
    EXPECT_THAT(Outcome(PathOfObject(name)), HasSubstr("INVALID_ARGUMENT")) << Quoted(name);
  }
  EXPECT_EQ(Must(PathOfObject("/etc//x/")), ".shunter-empty/etc/.shunter-empty/x");
  EXPECT_EQ(Must(PathOfObject("a/..b")), "a/..b");
}

TEST(GlobTest, StarsStopAtSlashesUnlessDoubled) {
  const auto matches = [](const char* pattern, const char* name) {
    return Must(Glob::Parse(pattern)).Matches(name);
  };
  EXPECT_TRUE(matches("é?(a|b).\\*[!a-c]", "éü(a|b).*d"));
  EXPECT_TRUE(matches("a/*.txt", "a/b.txt"));
  EXPECT_FALSE(matches("a/*.txt", "a/b/c.txt"));
  EXPECT_TRUE(matches("a/**.txt", "a/b/c.txt"));
  EXPECT_TRUE(matches("a/**/c.txt", "a/c.txt"));
  EXPECT_FALSE(matches("**/c.txt", "abc.txt"));
  EXPECT_TRUE(matches("?[a-c][!x].{png,jp{e,}g}", "éby.jpg"));
  EXPECT_FALSE(matches("[!a]", "a"));
  EXPECT_FALSE(matches("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(200, 'a').c_str()));
}

TEST(HasherTest, GivesThePublishedCheckValues) {
  Hasher hasher(/*with_md5=*/true);
  hasher.Add("1234");
  hasher.Result();
  hasher.Add("56789");
  EXPECT_EQ(hasher.Result().crc32c, 0xE3069283);
  EXPECT_EQ(HexEncode(hasher.Result().md5), "25f9e794323b453885f5181f1b624d0b");
}

}  // namespace
}  // namespace shunter::storage
