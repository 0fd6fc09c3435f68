#include "api/store/store.h"

#include <thread>

#include "api/store/list.h"
#include "base/testing.h"
#include "google/cloud/aiplatform/v1/job_service.pb.h"

namespace shunter::store {
namespace {

namespace vertex = google::cloud::aiplatform::v1;

class StoreTest : public testing::Test {
 protected:
  Status Put(const std::string& name, const Status& outcome = OkStatus()) const {
    return store->Write([&](Transaction& transaction) {
      vertex::CustomJob job;
      job.set_name(name);
      job.set_display_name(BaseName(name));
      RETURN_IF_ERROR(transaction.Put(job));
      return outcome;
    });
  }

  bool Has(const std::string& name) const { return store->Get<vertex::CustomJob>(name).ok(); }

  // Turns `request` to the next page.
  Strings Page(vertex::ListCustomJobsRequest& request) const {
    vertex::ListCustomJobsResponse response;
    Must(List(*store, {.collection = "jobs"}, request, response));
    request.set_page_token(response.next_page_token());
    Strings names;
    for (const vertex::CustomJob& job : response.custom_jobs()) names.push_back(job.display_name());
    return names;
  }

  TemporaryFolder folder;
  std::unique_ptr<Store> store = Must(Store::Open(folder / "db"));
};

TEST_F(StoreTest, AFailedWriteLeavesNothingAndSparesThoseCommittedWithIt) {
  {
    std::vector<std::jthread> writers;
    writers.reserve(32);
    for (int i = 0; i < 32; ++i) {
      writers.emplace_back([this, i] {
        EXPECT_EQ(Put(Format("jobs/{}", i), i % 2 == 0 ? OkStatus() : Aborted("No.")).ok(),
                  i % 2 == 0);
      });
    }
  }
  store = Must(Store::Open(folder / "db"));
  for (int i = 0; i < 32; ++i) EXPECT_EQ(Has(Format("jobs/{}", i)), i % 2 == 0) << i;
}

TEST_F(StoreTest, AWriteThatThrowsFailsAloneAndLeavesNothing) {
  Must(Put("jobs/a"));
  const auto throw_in_scan = [](Transaction& transaction) {
    RETURN_IF_ERROR(transaction.Delete("jobs/b"));
    vertex::CustomJob job;
    return transaction.Scan({.collection = "jobs"}, job,
                            [](int64_t) -> bool { throw std::out_of_range("thrown"); });
  };
  Must(Put("jobs/b"));
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT(Outcome(store->Write(throw_in_scan)), HasSubstr("thrown"));
  Must(Put("jobs/c"));
  EXPECT_TRUE(Has("jobs/b") && Has("jobs/c"));
}

TEST_F(StoreTest, PagesHoldSteadyWhileResourcesComeAndChange) {
  for (const char* name : {"jobs/a", "jobs/b", "jobs/c", "jobs/d", "other/e"}) Must(Put(name));
  vertex::ListCustomJobsRequest request;
  request.set_page_size(2);
  EXPECT_THAT(Page(request), ElementsAre("d", "c"));
  Must(Put("jobs/new"));
  Must(Put("jobs/a"));
  EXPECT_THAT(Page(request), ElementsAre("b", "a"));
  EXPECT_EQ(request.page_token(), "");
}

TEST_F(StoreTest, ATokenServesOnlyItsOwnFilter) {
  for (const char* name : {"jobs/a", "jobs/b"}) Must(Put(name));
  vertex::ListCustomJobsRequest request;
  request.set_page_size(1);
  Page(request);
  request.set_filter("displayName=a");
  vertex::ListCustomJobsResponse response;
  EXPECT_THAT(Outcome(List(*store, {.collection = "jobs"}, request, response)),
              HasSubstr("page token"));
}

TEST_F(StoreTest, DeleteBelowSparesNeighbours) {
  for (const char* name : {"b/x/o/1", "b/x-y/o/1", "b/x0/o/1", "b/x"}) Must(Put(name));
  Must(store->Write([](Transaction& transaction) { return transaction.DeleteBelow("b/x"); }));
  EXPECT_FALSE(Has("b/x/o/1"));
  EXPECT_TRUE(Has("b/x-y/o/1") && Has("b/x0/o/1") && Has("b/x"));
}

TEST_F(StoreTest, RefusesADatabaseFromALaterVersionOrADamagedOne) {
  store.reset();
  Must(Must(Connection::Open(folder / "db"))->RunScript("PRAGMA user_version = 99"));
  EXPECT_THAT(Outcome(Store::Open(folder / "db")), HasSubstr("has format 99"));
  Must(WriteFile(folder / "junk", std::string(4096, 'x')));
  EXPECT_THAT(Outcome(Store::Open(folder / "junk")), HasSubstr("Restore it from a copy"));
}

}  // namespace
}  // namespace shunter::store
