#include "services/logs/entry_pages.h"

#include <random>
#include <set>

#include "api/resource/fields.h"
#include "base/testing.h"
#include "services/logs/entry_writer.h"

namespace shunter::logs {
namespace {

Strings TextsOfAllPages(EntryPages& pages, const std::string& order, int page_size) {
  EntryPages::Request request;
  request.add_resource_names("projects/p");
  request.set_order_by(order);
  request.set_page_size(page_size);
  Strings texts;
  do {
    const EntryPages::Response page = Must(pages.Read(request));
    for (const LogEntry& entry : page.entries()) texts.push_back(entry.text_payload());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return texts;
}

// Entries come in any order, with equal timestamps and repeats, while the index is in use.
TEST(EntryPagesTest, ListsEachEntryOnceByTimestampAndInsertId) {
  std::mt19937 random(5);
  const TemporaryFolder folder;
  const Parts parts{.root = folder.Path(),
                    .project_id_of = [](const std::string& project) { return project; },
                    .job_of = [](const rpc::Caller&) { return std::optional<CallingJob>(); }};
  EntryWriter writer(parts);
  EntryPages pages(parts);
  std::set<std::string> written;
  for (int round = 0; round < 4; ++round) {
    google::logging::v2::WriteLogEntriesRequest request;
    request.mutable_resource()->set_type("global");
    (*request.mutable_labels())["large enough to be cached"] = std::string(2000, 'x');
    for (int i = 0; i < 100; ++i) {
      LogEntry& entry = *request.add_entries();
      const Nanos time = 10 + static_cast<Nanos>(random() % 40);
      entry.set_log_name(Format("projects/p/logs/{}", time % 2));
      *entry.mutable_timestamp() = resource::ToTimestamp(time);
      entry.set_insert_id(std::to_string(random() % 10));
      entry.set_text_payload(*written.insert(Format("{} {}", time, entry.insert_id())).first);
    }
    Must(writer.Write({}, request));
    const int page_size = 1 + (6 * round);
    EXPECT_EQ(TextsOfAllPages(pages, "", page_size), Strings(written.begin(), written.end()));
    EXPECT_EQ(TextsOfAllPages(pages, "timestamp desc", page_size),
              Strings(written.rbegin(), written.rend()));
  }
}

}  // namespace
}  // namespace shunter::logs
