#pragma once

#include "http/message.h"
#include "objects/object_store.h"

namespace shunter::objects {

// An object's content, or the part that the request's Range header asks for.
http::Response Download(OpenedObject opened, const http::Request& request);

}  // namespace shunter::objects
