#include "services/tracking/events/entry.h"

#include <random>

#include "base/testing.h"

namespace shunter::events {
namespace {

const std::vector<Value>& Samples() {
  static const std::vector<Value> kSamples = {
      {.plugin = "scalars", .scalar = 0.25},
      {.kind = Value::Kind::kTensor, .plugin = "text", .plugin_data = "data", .tensor = "\x08\x07"},
      {.kind = Value::Kind::kBlobs, .plugin = "images", .blobs = {"4", "4", std::string(300, 'p')}},
      {.kind = Value::Kind::kBlobs, .plugin = "graphs", .blobs = {"nodes"}}};
  return kSamples;
}

TEST(Entry, ReadsBackWhatWasEncoded) {
  for (const Value& value : Samples()) {
    const std::string record = EncodeEvent("__run_graph__", -3, 1.5, value);
    Strings again;
    ForEachEntry(record, [&](const Entry& entry) {
      again.push_back(EncodeEvent(entry.tag, entry.step, entry.wall_time, Must(ValueOf(entry))));
    });
    EXPECT_THAT(again, ElementsAre(record));
  }
}

TEST(Entry, StaysInsideADamagedRecord) {
  std::mt19937 random(4);
  for (int round = 0; round < 20'000; ++round) {
    std::string record = EncodeEvent("tag", 1, 1, Samples()[round % Samples().size()]);
    record[random() % record.size()] = static_cast<char>(random());
    record.resize(record.size() - (random() % 4));
    ForEachEntry(record, [&](const Entry& entry) {
      ValueOf(entry);
      for (const std::string_view part : {entry.tag, entry.plugin, entry.payload})
        EXPECT_TRUE(part.empty() || part == "__run_graph__" || Contains(record, part));
    });
  }
}

}  // namespace
}  // namespace shunter::events
