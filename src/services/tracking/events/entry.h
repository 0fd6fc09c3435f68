#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace shunter::events {

// One value of one event, still encoded. Its text points into the record.
struct Entry {
  enum class Form : uint8_t { kNone, kFloat, kTensor, kImage, kHistogram, kGraph };

  std::string_view tag;
  int64_t step = 0;
  // Seconds since 1970 by the writer's clock.
  double wall_time = 0;
  // TensorBoard's name for what shows it, and that one's settings. A writer may give them only with
  // a tag's first value.
  std::string_view plugin;
  std::string_view plugin_data;
  bool says_blobs = false;
  Form form = Form::kNone;
  std::string_view payload;
};

// Passes `visit` the values of an Event. One that is not well formed has none from there on.
void ForEachEntry(std::string_view record, const std::function<void(const Entry&)>& visit);

// If it is one number, of any type that TensorFlow or PyTorch writes.
std::optional<double> NumberOf(const Entry& entry);
// The same, if TensorBoard would draw it as a curve.
std::optional<double> ScalarOf(const Entry& entry);

// A value as TensorBoard keeps it, whichever generation of writer it came from.
struct Value {
  enum class Kind : uint8_t { kScalar, kTensor, kBlobs };

  Kind kind = Kind::kScalar;
  std::string plugin;
  std::string plugin_data;
  double scalar = 0;
  // A TensorProto.
  std::string tensor;
  Strings blobs;
};

// Nothing for what Vertex AI does not keep either, such as audio.
std::optional<Value> ValueOf(const Entry& entry);

// An Event that reads back as `value`.
std::string EncodeEvent(std::string_view tag, int64_t step, double wall_time, const Value& value);
// The Event that a file begins with.
std::string EncodeFirstEvent();

}  // namespace shunter::events
