// The C interface, in threads, where sanitizers can watch. tests/ drives the real file.

#include <thread>

#include "reduce/library/shunter_reduce.h"
#include "reduce/testing.h"

namespace shunter::reduce {
namespace {

using testing::HasSubstr;

std::string RefusalOf(const std::function<void(shunter_options&)>& change) {
  shunter_options options = SHUNTER_OPTIONS_INIT;
  options.rank = 0;
  options.size = 2;
  change(options);
  shunter_group* group = nullptr;
  EXPECT_EQ(shunter_group_join(&options, &group), SHUNTER_INVALID);
  return shunter_last_error();
}

TEST(CInterfaceTest, WrongOptionsAreRefusedAtOnce) {
  EXPECT_THAT(RefusalOf([](auto& o) { o.rank = 2; }), HasSubstr("from 0 to 1"));
  EXPECT_THAT(RefusalOf([](auto& o) { o.size = 2000; }), HasSubstr("from 1 to 1024"));
  EXPECT_THAT(RefusalOf([](auto& o) { o.wire = "fp8"; }), HasSubstr("float32 or bfloat16"));
  EXPECT_THAT(RefusalOf([](auto& o) { o.timeout_seconds = -1; }), HasSubstr("above 0"));
  EXPECT_THAT(RefusalOf([](auto& o) { o.struct_size = 0; }), HasSubstr("SHUNTER_OPTIONS_INIT"));
  EXPECT_THAT(RefusalOf([](auto& o) { o.address = "127.0.0.1:1/zz"; }), HasSubstr("damaged"));
  EXPECT_THAT(RefusalOf([](auto& o) { o.reducers = "a:1, a:1"; }), HasSubstr("a:1 twice"));
  for (const char* list : {"a", "a:b", "a:70000", "a:1 b:2", "a:1;b:2", "http://a:1", "::1:5"})
    EXPECT_THAT(RefusalOf([&](auto& o) { o.reducers = list; }), HasSubstr("Write HOST:PORT"));
}

TEST(CInterfaceTest, AWrongCallLeavesTheGroupUsable) {
  shunter_meeting* meeting = nullptr;
  ASSERT_EQ(shunter_meeting_open(&meeting), SHUNTER_OK);
  const auto be_rank = [&](int rank) {
    shunter_options options = SHUNTER_OPTIONS_INIT;
    options.rank = rank;
    options.size = 2;
    options.meeting = meeting;
    options.address = shunter_meeting_address(meeting);
    shunter_group* group = nullptr;
    ASSERT_EQ(shunter_group_join(&options, &group), SHUNTER_OK) << shunter_last_error();
    std::array values = {rank + 1, 10, 100};
    shunter_request* request = nullptr;
    const auto start = [&](const int* input, int type) {
      return shunter_allreduce(group, input, values.data(), 2, type, SHUNTER_SUM, &request);
    };
    EXPECT_EQ(start(nullptr, SHUNTER_INT32), SHUNTER_INVALID);
    EXPECT_EQ(start(&values[1], SHUNTER_INT32), SHUNTER_INVALID);
    EXPECT_EQ(start(values.data(), 99), SHUNTER_INVALID);
    ASSERT_EQ(start(values.data(), SHUNTER_INT32), SHUNTER_OK);
    EXPECT_EQ(shunter_request_wait(request, -1), SHUNTER_OK);
    EXPECT_THAT(values, testing::ElementsAre(3, 20, 100));
    shunter_group_free(group);
    EXPECT_EQ(shunter_request_wait(request, 0), SHUNTER_OK);
    shunter_request_free(request);
  };
  std::thread other(be_rank, 1);
  be_rank(0);
  other.join();
  shunter_meeting_free(meeting);
}

}  // namespace
}  // namespace shunter::reduce
