#pragma once

#include <functional>

#include "net/http/message.h"
#include "net/http/stream.h"

namespace shunter::http {

using Handler = std::function<Response(const Request&)>;

// Answers HTTP/1.1 requests on `stream`, one after another, until it ends.
void Serve(Stream& stream, const Handler& handler, void (*on_answer_sent)() = nullptr);

}  // namespace shunter::http
