#include <cmath>
#include <cstring>

#include "reduce/client/group.h"
#include "reduce/client/own_address.h"
#include "reduce/error.h"
#include "reduce/library/shunter_reduce.h"

// NOLINTBEGIN(readability-identifier-naming): the names of the C interface.
struct shunter_meeting {
  std::optional<shunter::reduce::Meeting> unused;
  std::string address;
};

struct shunter_group : shunter::reduce::Group {
  using Group::Group;
};

struct shunter_request {
  std::shared_ptr<const shunter::reduce::Request> request;
};
// NOLINTEND(readability-identifier-naming)

namespace shunter::reduce {
namespace {

static_assert(SHUNTER_UINT8 == static_cast<int>(Type::kUint8) && SHUNTER_UINT8 + 1 == kTypes);
static_assert(SHUNTER_MAX == static_cast<int>(Operator::kMax) && SHUNTER_MAX + 1 == kOperators);

thread_local std::string last_error;

template <typename Function>
int Guarded(const Function& function) noexcept {
  try {
    return function();
  } catch (const Error& error) {
    last_error = error.what();
    return error.IsInvalid() ? SHUNTER_INVALID : SHUNTER_FAILED;
  } catch (const std::exception& error) {
    last_error = error.what();
    return SHUNTER_FAILED;
  }
}

template <typename T>
T& Required(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw Invalid("The argument `{}` is null.", name);
  return *pointer;
}

// A program built with a later header has more fields, which this release ignores.
shunter_options Completed(const shunter_options* given) {
  shunter_options options = SHUNTER_OPTIONS_INIT;
  if (given == nullptr) return options;
  if (given->struct_size < sizeof options)
    throw Invalid("The options' struct_size is too small. Start from SHUNTER_OPTIONS_INIT.");
  std::memcpy(&options, given, sizeof options);
  return options;
}

Choices ChoicesIn(const shunter_options& options) {
  const auto text = [](const char* given) {
    return given == nullptr ? std::nullopt : std::optional<std::string>(given);
  };
  Choices choices{.reducers = text(options.reducers),
                  .secret = text(options.secret),
                  .wire = text(options.wire)};
  if (options.rank != -1) choices.rank = options.rank;
  if (options.size != -1) choices.size = options.size;
  if (options.timeout_seconds < 0 || std::isnan(options.timeout_seconds))
    throw Invalid("The timeout is {} seconds; it must be above 0.", options.timeout_seconds);
  if (options.timeout_seconds > 0) choices.timeout_seconds = options.timeout_seconds;
  return choices;
}

std::unique_ptr<shunter_group> JoinWith(const shunter_options& options) {
  const Settings settings = ReadSettings(ChoicesIn(options));
  std::optional<Meeting> meeting;
  MeetingAddress address;
  if (options.meeting != nullptr && settings.rank == 0) {
    meeting = std::exchange(options.meeting->unused, std::nullopt);
    if (!meeting) throw Invalid("The meeting has been used. Open one for each group.");
    address = meeting->address;
  } else if (settings.size > 1) {
    address = MeetingAddress::Parse(options.address != nullptr ? options.address
                                                               : MeetingAddressFromEnvironment());
  }
  return std::make_unique<shunter_group>(settings, address, std::move(meeting));
}

int StartOperation(Collective collective, shunter_group* group, const void* input, void* output,
                   uint64_t count, int type, int op, shunter_request** request) {
  return Guarded([&] {
    shunter_request*& result = Required(request, "request");
    if (type < 0 || type >= kTypes) throw Invalid("The type {} is not a shunter_type.", type);
    if (op < 0 || op >= kOperators) throw Invalid("The operator {} is not a shunter_op.", op);
    auto started = std::make_unique<shunter_request>();
    started->request = Required(group, "group")
                           .Start({.input = input,
                                   .output = output,
                                   .count = count,
                                   .type = static_cast<Type>(type),
                                   .op = static_cast<Operator>(op),
                                   .collective = collective});
    result = started.release();
    return SHUNTER_OK;
  });
}

}  // namespace
}  // namespace shunter::reduce

using namespace shunter::reduce;  // NOLINT(google-build-using-namespace)

const char* shunter_last_error() { return last_error.c_str(); }

int shunter_meeting_open(shunter_meeting** meeting) {
  return Guarded([&] {
    shunter_meeting*& result = Required(meeting, "meeting");
    Meeting opened = Meeting::Open(OwnInterface().address);
    std::string address = opened.address.Text();
    result = new shunter_meeting{.unused = std::move(opened), .address = std::move(address)};
    return SHUNTER_OK;
  });
}

const char* shunter_meeting_address(const shunter_meeting* meeting) {
  return meeting->address.c_str();
}

void shunter_meeting_free(shunter_meeting* meeting) { delete meeting; }

int shunter_group_join(const shunter_options* options, shunter_group** group) {
  return Guarded([&] {
    shunter_group*& result = Required(group, "group");
    result = JoinWith(Completed(options)).release();
    return SHUNTER_OK;
  });
}

int32_t shunter_group_rank(const shunter_group* group) {
  return static_cast<int32_t>(group->Setup().rank);
}

int32_t shunter_group_size(const shunter_group* group) {
  return static_cast<int32_t>(group->Setup().size);
}

const char* shunter_group_describe(const shunter_group* group) {
  thread_local std::string description;
  description = group->Description();
  return description.c_str();
}

void shunter_group_close(shunter_group* group) {
  if (group != nullptr) group->Close();
}

void shunter_group_free(shunter_group* group) { delete group; }

int shunter_allreduce(shunter_group* group, const void* input, void* output, uint64_t count,
                      int type, int op, shunter_request** request) {
  return StartOperation(Collective::kAllreduce, group, input, output, count, type, op, request);
}

int shunter_reduce_scatter(shunter_group* group, const void* input, void* output, uint64_t count,
                           int type, int op, shunter_request** request) {
  return StartOperation(Collective::kReduceScatter, group, input, output, count, type, op, request);
}

int shunter_allgather(shunter_group* group, const void* input, void* output, uint64_t count,
                      int type, shunter_request** request) {
  return StartOperation(Collective::kAllgather, group, input, output, count, type, SHUNTER_SUM,
                        request);
}

int shunter_request_wait(const shunter_request* request, double seconds) {
  return Guarded([&] {
    const bool limited = seconds >= 0 && seconds < 1e9;
    const shunter::Nanos patience =
        limited ? static_cast<shunter::Nanos>(seconds * shunter::kSecond) : shunter::kNever;
    return Required(request, "request").request->Wait(patience) ? SHUNTER_OK : SHUNTER_PENDING;
  });
}

void shunter_request_free(shunter_request* request) { delete request; }
