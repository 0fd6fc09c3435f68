#include "api/rpc/method_table.h"

#include <absl/strings/cord.h>

namespace shunter::rpc {

StatusOr<const MethodTable::Method*> MethodTable::Find(std::string_view name) const {
  const auto found = methods_.find(ReplaceAll(name, ".v1beta1.", ".v1."));
  if (found != methods_.end()) return &found->second;
  return Unimplemented("shunter does not implement {}.", ToUtf8(name));
}

Strings MethodTable::Services() const {
  Strings services;
  for (const auto& [name, method] : methods_) {
    const std::string_view service = Cut(name, "/").first;
    if (services.empty() || services.back() != service) services.emplace_back(service);
  }
  return services;
}

void AddDetail(Status& status, const google::protobuf::Message& detail) {
  status.SetPayload("type.googleapis.com/" + detail.GetTypeName(),
                    absl::Cord(detail.SerializeAsString()));
}

google::rpc::Status ToProto(const Status& status) {
  google::rpc::Status proto;
  proto.set_code(status.raw_code());
  proto.set_message(ToUtf8(MessageOf(status)));
  status.ForEachPayload([&](absl::string_view type_url, const absl::Cord& payload) {
    google::protobuf::Any* detail = proto.add_details();
    detail->set_type_url(std::string(type_url));
    detail->set_value(std::string(payload));
  });
  return proto;
}

}  // namespace shunter::rpc
