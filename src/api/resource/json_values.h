#pragma once

#include <google/protobuf/struct.pb.h>

namespace shunter::resource {

// Gives `value`, and all inside it, a form that JSON can hold: NaN and the infinities become the
// strings that JSON has for them, and a value of no kind becomes null.
void MakeValidJson(google::protobuf::Value& value);

}  // namespace shunter::resource
