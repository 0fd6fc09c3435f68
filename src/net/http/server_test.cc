#include "net/http/server.h"

#include <random>

#include "base/testing.h"
#include "net/http/multipart.h"

namespace shunter::http {
namespace {

// Gives out its bytes a few at a time, as a network may.
class Trickle final : public Stream, public Reader {
 public:
  Trickle(std::string_view input, size_t piece) : source_(input), piece_(piece) {}

  bool IsTls() const override { return false; }
  StatusOr<size_t> Read(std::span<char> buffer) override {
    return source_.Read(buffer.first(std::min(buffer.size(), piece_)));
  }
  Status Write(std::string_view bytes) override {
    written += bytes;
    return OkStatus();
  }

  std::string written;

 private:
  StringReader source_;
  size_t piece_;
};

// What a handler sees of each request in `input`.
Strings Received(std::string_view input, size_t piece) {
  Strings seen;
  Trickle stream(input, piece);
  Serve(stream, [&](const Request& request) {
    seen.push_back(request.path + " " +
                   (request.path == "/unread" ? "" : request.body->ReadAll(100).value_or("<cut>")));
    return Response();
  });
  return seen;
}

TEST(ServeTest, ReadsEachKindOfBodyOnOneConnection) {
  const std::string input =
      "POST /counted HTTP/1.1\r\nContent-Length: 3\r\n\r\nabc"
      "POST /unread HTTP/1.1\r\nContent-Length: 2\r\n\r\nxx"
      "POST /chunked HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nde\r\n1\r\nf\r\n0\r\n\r\n"
      "PUT /both HTTP/1.1\r\nTransfer-Encoding: chunked\r\nContent-Length: "
      "1\r\n\r\n1\r\ng\r\n0\r\n\r\n"
      "POST /identity HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: identity\r\n\r\nh"
      "GET /none?a=b HTTP/1.1\r\n\r\n";
  for (const size_t piece : {1, 2, 7, 1000}) {
    EXPECT_THAT(Received(input, piece), ElementsAre("/counted abc", "/unread ", "/chunked def",
                                                    "/both g", "/identity h", "/none "));
  }
}

TEST(ServeTest, ABodyThatIsCutShortIsAnError) {
  EXPECT_THAT(Received("POST /a HTTP/1.1\r\nContent-Length: 9\r\n\r\nabc", 5),
              ElementsAre("/a <cut>"));
  EXPECT_THAT(Received("POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nde\r\n", 5),
              ElementsAre("/a <cut>"));
}

TEST(ServeTest, AnswersNonsenseAndHugeHeadsWith400) {
  for (const std::string& input :
       Strings{"nonsense\r\n\r\n", "GET / HTTP/1.1\r\nA: " + std::string(300'000, 'a')}) {
    Trickle stream(input, 4096);
    Serve(stream, [](const Request&) { return Response(); });
    EXPECT_THAT(stream.written, testing::StartsWith("HTTP/1.1 400"));
  }
}

TEST(ResponseTest, AValueCannotStartAnotherHeader) {
  const Response response{.headers = {{"Content-Type", "a\r\nSet-Cookie: b"}}};
  EXPECT_THAT(response.Head(), HasSubstr("Content-Type: aSet-Cookie: b\r\n"));
}

StatusOr<Strings> PartsOf(std::string_view body, size_t piece) {
  Trickle source(body, piece);
  MultipartReader reader(&source, "==b");
  Strings parts;
  while (true) {
    ASSIGN_OR_RETURN(const auto headers, reader.NextPart());
    if (!headers) return parts;
    ASSIGN_OR_RETURN(parts.emplace_back(), reader.ReadAll(SIZE_MAX));
  }
}

TEST(MultipartReaderTest, KeepsContentThatLooksLikeBoundariesAndLineEnds) {
  std::mt19937 random(2);
  const Strings pieces = {"\r", "\n", "-", "--==", "\n--==bx", "z"};
  for (int round = 0; round < 200; ++round) {
    std::string content;
    for (size_t n = random() % 8; n > 0; --n) content += pieces[random() % pieces.size()];
    const std::string body = Format("--==b{0}A: b{0}{0}{{}}{0}--==b{0}{0}{1}{0}--==b--",
                                    round % 2 == 0 ? "\r\n" : "\n", content);
    ASSERT_THAT(Must(PartsOf(body, 1 + random() % 9)), ElementsAre("{}", content));
  }
}

TEST(MultipartReaderTest, ABodyWithoutItsClosingBoundaryIsAnError) {
  EXPECT_THAT(Outcome(PartsOf("--==b\r\n\r\nhalf", 3)), HasSubstr("before its closing boundary"));
}

TEST(MultipartReaderTest, TakesABoundaryInAnyQuotes) {
  for (const char* type :
       {"multipart/related; boundary===b", "x; Boundary=\"==b\"; a=b", "x;boundary='==b'"}) {
    EXPECT_EQ(Must(MultipartReader::BoundaryOf(type)), "==b");
  }
}

}  // namespace
}  // namespace shunter::http
