#include "services/tracking/events/entry.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "proto/event_file.pb.h"

namespace shunter::events {
namespace {

// Walks a message's fields without copying any. The generated parser would take most of the time
// of reading a file, in allocating the parts of each event.
class Fields {
 public:
  explicit Fields(std::string_view bytes) : rest_(bytes) {}

  // False at the end, or at a field that is cut short.
  [[gnu::always_inline]] bool Next() {
    uint64_t key = 0;
    if (!TakeVarint(key)) return false;
    number_ = key >> 3U;
    integer_ = 0;
    bytes_ = {};
    switch (key & 7U) {
      case 0:
        return TakeVarint(integer_);
      case 1:
        return TakeBytes(sizeof(double));
      case 2: {
        uint64_t length = 0;
        return TakeVarint(length) && TakeBytes(length);
      }
      case 5:
        return TakeBytes(sizeof(float));
      default:
        return false;
    }
  }

  bool Is(int number) const { return std::cmp_equal(number_, number); }
  uint64_t Integer() const { return integer_; }
  std::string_view Bytes() const { return bytes_; }

 private:
  [[gnu::always_inline]] bool TakeVarint(uint64_t& value) {
    if (!rest_.empty() && static_cast<uint8_t>(rest_.front()) < 0x80) {
      value = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      return true;
    }
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return true;
    }
    return false;
  }

  [[gnu::always_inline]] bool TakeBytes(uint64_t length) {
    if (length > rest_.size()) return false;
    bytes_ = {rest_.data(), length};
    rest_.remove_prefix(length);
    return true;
  }

  std::string_view rest_;
  uint64_t number_ = 0;
  uint64_t integer_ = 0;
  std::string_view bytes_;
};

template <typename Number>
std::optional<Number> Unpacked(std::string_view bytes) {
  if (bytes.size() != sizeof(Number)) return std::nullopt;
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

void ReadMetadata(std::string_view bytes, Entry& entry) {
  for (Fields fields(bytes); fields.Next();) {
    if (fields.Is(Metadata::kDataClassFieldNumber))
      entry.says_blobs = fields.Integer() == Metadata::BLOB_SEQUENCE;
    if (!fields.Is(Metadata::kPluginFieldNumber)) continue;
    for (Fields plugin(fields.Bytes()); plugin.Next();) {
      if (plugin.Is(Metadata::Plugin::kNameFieldNumber)) entry.plugin = plugin.Bytes();
      if (plugin.Is(Metadata::Plugin::kContentFieldNumber)) entry.plugin_data = plugin.Bytes();
    }
  }
}

[[gnu::always_inline]] inline Entry::Form FormOf(const Fields& field) {
  if (field.Is(Summary::Value::kSimpleValueFieldNumber)) return Entry::Form::kFloat;
  if (field.Is(Summary::Value::kTensorFieldNumber)) return Entry::Form::kTensor;
  if (field.Is(Summary::Value::kImageFieldNumber)) return Entry::Form::kImage;
  return field.Is(Summary::Value::kHistoFieldNumber) ? Entry::Form::kHistogram : Entry::Form::kNone;
}

void ReadValue(std::string_view bytes, Entry& entry) {
  for (Fields fields(bytes); fields.Next();) {
    if (fields.Is(Summary::Value::kTagFieldNumber)) {
      entry.tag = fields.Bytes();
    } else if (fields.Is(Summary::Value::kMetadataFieldNumber)) {
      ReadMetadata(fields.Bytes(), entry);
    } else if (const Entry::Form form = FormOf(fields); form != Entry::Form::kNone) {
      entry.form = form;
      entry.payload = fields.Bytes();
    }
  }
}

template <typename Number>
std::optional<Number> OnlyValue(const Tensor& tensor, const auto& list) {
  if (list.size() == 1) return static_cast<Number>(list[0]);
  return Unpacked<Number>(tensor.tensor_content());
}

double FromHalf(uint32_t bits) {
  const auto exponent = static_cast<int>((bits >> 10U) & 0x1FU);
  const uint32_t fraction = bits & 0x3FFU;
  double size = std::ldexp(fraction + (exponent == 0 ? 0 : 1024), std::max(exponent, 1) - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : NAN;
  return (bits & 0x8000U) == 0 ? size : -size;
}

std::optional<double> NumberIn(const Tensor& tensor) {
  if (std::ranges::any_of(tensor.tensor_shape().dim(),
                          [](const auto& dimension) { return dimension.size() != 1; }))
    return std::nullopt;
  switch (tensor.dtype()) {
    case Tensor::FLOAT:
      return OnlyValue<float>(tensor, tensor.float_val());
    case Tensor::DOUBLE:
      return OnlyValue<double>(tensor, tensor.double_val());
    case Tensor::INT32:
      return OnlyValue<int32_t>(tensor, tensor.int_val());
    case Tensor::INT64:
      return OnlyValue<int64_t>(tensor, tensor.int64_val());
    case Tensor::HALF:
    case Tensor::BFLOAT16: {
      const std::optional<uint32_t> bits = OnlyValue<uint16_t>(tensor, tensor.half_val());
      if (!bits) return std::nullopt;
      return tensor.dtype() == Tensor::HALF ? FromHalf(*bits) : std::bit_cast<float>(*bits << 16U);
    }
    default:
      return std::nullopt;
  }
}

// What TensorFlow 2 writes for every scalar: one packed float, with no dimensions.
std::optional<float> PlainFloatIn(std::string_view tensor) {
  constexpr std::string_view kHead("\x08\x01\x12\x00\x22\x04", 6);
  return ConsumePrefix(tensor, kHead) ? Unpacked<float>(tensor) : std::nullopt;
}

}  // namespace

void ForEachEntry(std::string_view record, const std::function<void(const Entry&)>& visit) {
  double wall_time = 0;
  int64_t step = 0;
  std::string_view summary;
  std::string_view graph;
  for (Fields fields(record); fields.Next();) {
    if (fields.Is(Event::kWallTimeFieldNumber))
      wall_time = Unpacked<double>(fields.Bytes()).value_or(0);
    if (fields.Is(Event::kStepFieldNumber)) step = static_cast<int64_t>(fields.Integer());
    if (fields.Is(Event::kSummaryFieldNumber)) summary = fields.Bytes();
    if (fields.Is(Event::kGraphDefFieldNumber)) graph = fields.Bytes();
  }
  for (Fields values(summary); values.Next();) {
    if (!values.Is(Summary::kValueFieldNumber)) continue;
    Entry entry{.step = step, .wall_time = wall_time};
    ReadValue(values.Bytes(), entry);
    visit(entry);
  }
  if (graph.empty()) return;
  visit({.tag = "__run_graph__",
         .step = step,
         .wall_time = wall_time,
         .form = Entry::Form::kGraph,
         .payload = graph});
}

std::optional<double> NumberOf(const Entry& entry) {
  constexpr size_t kLargestNumber = 256;
  if (entry.form == Entry::Form::kFloat) return Unpacked<float>(entry.payload);
  if (entry.form != Entry::Form::kTensor || entry.payload.size() > kLargestNumber)
    return std::nullopt;
  if (const std::optional<float> plain = PlainFloatIn(entry.payload)) return plain;
  Tensor tensor;
  if (!tensor.ParseFromArray(entry.payload.data(), static_cast<int>(entry.payload.size())))
    return std::nullopt;
  return NumberIn(tensor);
}

std::optional<double> ScalarOf(const Entry& entry) {
  return entry.plugin.empty() || entry.plugin == "scalars" ? NumberOf(entry) : std::nullopt;
}

}  // namespace shunter::events
