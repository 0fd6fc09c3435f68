#include "api/store/job_index.h"

#include <array>
#include <random>

#include "api/resource/fields.h"
#include "api/resource/filter.h"
#include "api/store/list.h"
#include "base/testing.h"
#include "google/cloud/aiplatform/v1/job_service.pb.h"

namespace shunter::store {
namespace {

namespace vertex = google::cloud::aiplatform::v1;

constexpr std::string_view kJobs = "projects/1/locations/here/customJobs";
constexpr auto kTerms = std::to_array<const char*>({
    "labels.team=a",
    "labels.team!=a",
    "labels.owner=u3",
    "labels.owner:u1",
    "labels.owner:*",
    "labels:owner",
    "labels.none=\"\"",
    "displayName=job-7",
    "display_name:\"b-1\"",
    "displayName:\"job-2*\"",
    "displayName:\"*-4*9\"",
    "displayName>job-5",
    "state=JOB_STATE_FAILED",
    "state!=JOB_STATE_SUCCEEDED",
    "createTime<\"1970-01-01T00:01:40Z\"",
    "createTime<=\"1970-01-01T00:01:40Z\"",
    "createTime=\"1970-01-01T00:01:40Z\"",
    "createTime>=\"1970-01-01T00:01:00Z\"",
    "endTime>\"1970-01-01T00:00:00Z\"",
});

class JobIndexTest : public testing::Test {
 protected:
  // Stores, replaces and deletes jobs, here and elsewhere.
  void Churn() {
    Must(store->Write([&](Transaction& transaction) {
      for (int i = 0; i < 1500; ++i) {
        const size_t id = Below(900);
        vertex::CustomJob job;
        job.set_name(
            Format("{}/{}", id % 9 == 0 ? "projects/2/locations/x/customJobs" : kJobs, id));
        job.set_display_name(Format("job-{}", Below(500)));
        job.set_state(Below(10) == 0 ? vertex::JOB_STATE_FAILED : vertex::JOB_STATE_SUCCEEDED);
        job.mutable_create_time()->set_seconds(static_cast<int64_t>(Below(300)));
        (*job.mutable_labels())["team"] = Below(2) == 0 ? "a" : "b";
        if (Below(3) > 0) (*job.mutable_labels())["owner"] = Format("u{}", Below(30));
        RETURN_IF_ERROR(Below(10) == 0 ? transaction.Delete(job.name()) : transaction.Put(job));
      }
      return OkStatus();
    }));
  }

  size_t Below(size_t bound) { return random() % bound; }

  std::string RandomFilter(int depth) {
    if (depth == 0 || Below(3) == 0)
      return Format("{}{}", Below(6) == 0 ? "NOT " : "", kTerms.at(Below(kTerms.size())));
    const std::string first = RandomFilter(depth - 1);
    const std::string_view joint = Below(2) == 0 ? "AND" : "OR";
    return Format("({} {} {})", first, joint, RandomFilter(depth - 1));
  }

  Strings Listed(const std::string& filter) const {
    vertex::ListCustomJobsRequest request;
    request.set_filter(filter);
    Strings names;
    while (true) {
      vertex::ListCustomJobsResponse response;
      Must(List(*store, {.collection = std::string(kJobs)}, request, response));
      for (const vertex::CustomJob& job : response.custom_jobs()) names.push_back(job.name());
      if (response.next_page_token().empty()) return names;
      request.set_page_token(response.next_page_token());
    }
  }

  Strings FoundByReadingAll(const std::string& filter) const {
    const auto matches = Must(resource::CompileFilter(Must(resource::ParseFilter(filter)),
                                                      vertex::CustomJob::descriptor()));
    Strings names;
    Must(store->Read([&](const Snapshot& snapshot) {
      vertex::CustomJob job;
      return snapshot.Scan({.collection = std::string(kJobs)}, job, [&](int64_t /*position*/) {
        if (matches(job)) names.push_back(job.name());
        return true;
      });
    }));
    return names;
  }

  void ExpectListsAsWithoutAnIndex() {
    for (int i = 0; i < 100; ++i) {
      const std::string filter = RandomFilter(2);
      ASSERT_EQ(Listed(filter), FoundByReadingAll(filter)) << filter;
    }
  }

  std::mt19937 random{1};  // NOLINT(cert-msc*,bugprone-random-generator-seed): to be repeatable.
  TemporaryFolder folder;
  std::unique_ptr<Store> store = Must(Store::Open(folder / "db"));
};

TEST_F(JobIndexTest, ChangesNoList) {
  Churn();
  ExpectListsAsWithoutAnIndex();
}

TEST_F(JobIndexTest, IsBuiltForAStoreOfFormatOne) {
  Churn();
  store.reset();
  Must(Must(Connection::Open(folder / "db"))
           ->RunScript("DROP TABLE terms; DROP INDEX resources_by_kind; PRAGMA user_version = 1"));
  store = Must(Store::Open(folder / "db"));
  ExpectListsAsWithoutAnIndex();
}

}  // namespace
}  // namespace shunter::store
