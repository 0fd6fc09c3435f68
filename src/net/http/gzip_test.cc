#include "net/http/gzip.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include <random>

namespace shunter::http {
namespace {

std::string Gzipped(std::string plain) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

// The answer's body is the number of bytes that the handler could read.
StatusOr<Response> CountDecoded(const std::string& encoding, std::string_view sent) {
  StringReader body(sent);
  return AnswerDecoded({.headers = {{"content-encoding", encoding}}, .body = &body},
                       [](const Request& request) -> StatusOr<Response> {
                         std::string block(1 << 16, '\0');
                         size_t total = 0;
                         for (size_t count = 1; count > 0; total += count) {
                           ASSIGN_OR_RETURN(count, request.body->Read(block));
                         }
                         return Response{.body = std::to_string(total)};
                       });
}

TEST(GzipTest, DecodesMembersHoweverTheyAreCut) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed,cert-*): the test must repeat.
  for (int round = 0; round < 50; ++round) {
    std::string plain;
    std::string packed;
    for (size_t members = 1 + (random() % 3); members > 0; --members) {
      std::string text;
      for (size_t runs = random() % 20; runs > 0; --runs)
        text.append(random() % 20000, static_cast<char>(random()));
      plain += text;
      packed += Gzipped(text);
    }
    GzipDecoder decoder;
    std::string decoded;
    const auto keep = [&](std::string_view block) {
      decoded += block;
      return OkStatus();
    };
    for (std::string_view rest = packed; !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + (random() % 200));
      ASSERT_TRUE(decoder.DecodeAll(piece, keep).ok());
      rest.remove_prefix(piece.size());
    }
    EXPECT_TRUE(decoder.Finish().ok());
    EXPECT_TRUE(decoded == plain) << "round " << round;
  }
}

TEST(GzipTest, RefusesARequestThatIsDamagedCutOrInAnotherEncoding) {
  const std::string packed = Gzipped("some text");
  std::string damaged = packed;
  ++damaged[damaged.size() - 5];
  EXPECT_EQ(CountDecoded("GZIP", packed).value_or(Response()).body, "9");
  EXPECT_EQ(CountDecoded("gzip", "").value_or(Response()).body, "0");
  EXPECT_EQ(CountDecoded("identity", "abc").value_or(Response()).body, "3");
  for (const std::string& sent : {damaged, packed.substr(0, packed.size() - 1), packed + "more"})
    EXPECT_TRUE(absl::IsInvalidArgument(CountDecoded("gzip", sent).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(CountDecoded("br", packed).status()));
}

TEST(GzipTest, BoundsWhatARequestExpandsTo) {
  const std::string mebibyte = Gzipped(std::string(1 << 20, '\0'));
  std::string packed;
  for (int i = 0; i < 400; ++i) packed += mebibyte;
  EXPECT_THAT(MessageOf(CountDecoded("gzip", packed).status()), testing::HasSubstr("expands"));
}

TEST(GzipTest, ReadsAcceptEncoding) {
  const auto accepts = [](const char* header) {
    return AcceptsGzip({.headers = {{"accept-encoding", header}}});
  };
  for (const char* header : {"gzip", "deflate, GZIP", "br;q=1, gzip; q=0.5"})
    EXPECT_TRUE(accepts(header)) << header;
  for (const char* header : {"", "identity", "gzip;q=0", "gzip; q=0.0, br"})
    EXPECT_FALSE(accepts(header)) << header;
}

}  // namespace
}  // namespace shunter::http
