#include "proto/event_file.pb.h"
#include "services/tracking/events/entry.h"

namespace shunter::events {
namespace {

template <typename Message>
std::optional<Message> Parsed(std::string_view bytes) {
  Message message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
  return message;
}

Tensor TensorOf(Tensor::Type type, std::initializer_list<int64_t> sizes) {
  Tensor tensor;
  tensor.set_dtype(type);
  Tensor::Shape& shape = *tensor.mutable_tensor_shape();
  for (const int64_t size : sizes) shape.add_dim()->set_size(size);
  return tensor;
}

// A row of left edge, right edge and count for each bucket, less the empty ones at either end.
Value FromHistogram(const Histogram& histogram) {
  int first = 0;
  int end = std::min(histogram.bucket_size(), histogram.bucket_limit_size());
  while (first < end && histogram.bucket(first) == 0) ++first;
  while (first < end && histogram.bucket(end - 1) == 0) --end;
  Tensor tensor = TensorOf(Tensor::FLOAT, {end - first, 3});
  for (int i = first; i < end; ++i) {
    for (const double number :
         {i == first ? histogram.min() : histogram.bucket_limit(i - 1),
          i == end - 1 ? histogram.max() : histogram.bucket_limit(i), histogram.bucket(i)})
      tensor.add_float_val(static_cast<float>(number));
  }
  return {
      .kind = Value::Kind::kTensor, .plugin = "histograms", .tensor = tensor.SerializeAsString()};
}

Value FromImage(const Image& image) {
  return {
      .kind = Value::Kind::kBlobs,
      .plugin = "images",
      .blobs = {std::to_string(image.width()), std::to_string(image.height()), image.encoded()}};
}

std::optional<Value> FromTensor(const Entry& entry) {
  if (entry.plugin.empty() || entry.plugin == "audio" || entry.plugin == "scalars")
    return std::nullopt;
  Value value{.kind = Value::Kind::kTensor,
              .plugin = std::string(entry.plugin),
              .plugin_data = std::string(entry.plugin_data)};
  if (entry.says_blobs || entry.plugin == "images") {
    const std::optional<Tensor> tensor = Parsed<Tensor>(entry.payload);
    if (!tensor) return std::nullopt;
    value.kind = Value::Kind::kBlobs;
    value.blobs.assign(tensor->string_val().begin(), tensor->string_val().end());
  } else {
    // Hyperparameters are all in the plugin's data, and have no tensor.
    value.tensor = entry.payload.empty() ? TensorOf(Tensor::FLOAT, {0}).SerializeAsString()
                                         : std::string(entry.payload);
  }
  return value;
}

}  // namespace

std::optional<Value> ValueOf(const Entry& entry) {
  if (const std::optional<double> scalar = ScalarOf(entry))
    return Value{.plugin = "scalars", .scalar = *scalar};
  if (entry.form == Entry::Form::kGraph) {
    return Value{
        .kind = Value::Kind::kBlobs, .plugin = "graphs", .blobs = {std::string(entry.payload)}};
  }
  if (entry.form == Entry::Form::kHistogram) {
    const std::optional<Histogram> histogram = Parsed<Histogram>(entry.payload);
    return histogram ? std::optional(FromHistogram(*histogram)) : std::nullopt;
  }
  if (entry.form == Entry::Form::kImage) {
    const std::optional<Image> image = Parsed<Image>(entry.payload);
    return image ? std::optional(FromImage(*image)) : std::nullopt;
  }
  return FromTensor(entry);
}

std::string EncodeEvent(std::string_view tag, int64_t step, double wall_time, const Value& value) {
  Event event;
  event.set_wall_time(wall_time);
  event.set_step(step);
  if (value.plugin == "graphs" && value.blobs.size() == 1) {
    event.set_graph_def(value.blobs[0]);
    return event.SerializeAsString();
  }
  Summary::Value& encoded = *event.mutable_summary()->add_value();
  encoded.set_tag(std::string(tag));
  Metadata& metadata = *encoded.mutable_metadata();
  metadata.mutable_plugin()->set_name(value.plugin);
  metadata.mutable_plugin()->set_content(value.plugin_data);
  if (value.kind == Value::Kind::kTensor) {
    metadata.set_data_class(Metadata::TENSOR);
    encoded.set_tensor(value.tensor);
  } else if (value.kind == Value::Kind::kScalar) {
    // TensorBoard's faster loader takes only single precision.
    Tensor tensor = TensorOf(Tensor::FLOAT, {});
    tensor.add_float_val(static_cast<float>(value.scalar));
    metadata.set_data_class(Metadata::SCALAR);
    metadata.mutable_plugin()->set_name("scalars");
    encoded.set_tensor(tensor.SerializeAsString());
  } else {
    Tensor tensor = TensorOf(Tensor::STRING, {std::ssize(value.blobs)});
    tensor.mutable_string_val()->Assign(value.blobs.begin(), value.blobs.end());
    metadata.set_data_class(Metadata::BLOB_SEQUENCE);
    encoded.set_tensor(tensor.SerializeAsString());
  }
  return event.SerializeAsString();
}

std::string EncodeFirstEvent() {
  Event event;
  event.set_file_version("brain.Event:2");
  return event.SerializeAsString();
}

}  // namespace shunter::events
