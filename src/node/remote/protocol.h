#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/json.h"

// What an agent and the service say to each other when they have no folder in common. Each keeps a
// copy of the attempt's folder, and every request can be repeated. A later service answers the
// agents of an earlier one: only add fields. Bytes are in base64.
namespace shunter::remote {

// A request is a POST to this, the attempt's id, a colon and a verb.
inline constexpr std::string_view kAttemptsPath = "/shunter/v1/attempts/";
// A GET of this and a hash gives the agent's own program. It alone is served without TLS.
inline constexpr std::string_view kProgramsPath = "/shunter/v1/programs/";
// The longest that the service holds an Inquiry.
inline constexpr Nanos kLongestWait = 20 * kSecond;

// All that an agent needs to reach the service.
struct Ticket {
  std::string address;
  std::string authority_pem;
  std::string attempt;
  std::string secret;
};

// The verb `join`. Only the first agent to ask for a replica gets it.
struct Arrival {
  int64_t index = 0;
  std::string agent;
};

// The verb `fetch` takes one of these, and gives the file.
struct Program {
  // Where the service has it.
  std::string path;
  int64_t size = 0;
  Nanos modified = 0;
};

struct Welcome {
  std::string replica;
  // The attempt's files, by their paths in its folder.
  StringMap files;
  // The files of the gang's program folders.
  std::vector<Program> programs;
  // Its path is empty if the service's machine has none.
  Program gcsfuse;
  // What earlier attempts wrote to the files that this one appends to, by Piece::name.
  std::map<std::string, int64_t> sizes;
};

// Bytes of a file that the replica writes.
struct Piece {
  static constexpr std::string_view kStatus = "status";
  // Then the file's name in the job's log folder, or in its output folder.
  static constexpr std::string_view kLog = "logs/";
  static constexpr std::string_view kOutput = "output/";

  std::string name;
  int64_t offset = 0;
  std::string data;
  // The file was written anew, and this is its start.
  bool replaces = false;
};

// A file of a shell's mailbox.
struct NumberedLetter {
  int64_t number = 0;
  int kind = 0;
  std::string data;
};
using Letters = std::vector<NumberedLetter>;

// The verb `report`. The pieces are written in their order, and a status only after the rest.
struct Report {
  std::string replica;
  std::vector<Piece> pieces;
  // The replica's claim, if it is to be made: "ADDRESS PORT".
  std::string claim;
  // The content of the stop file, or 0.
  Nanos kill_time = 0;
  bool has_terminal = false;
  // What each shell has printed since the last report.
  std::map<std::string, Letters> printed;
};

struct Receipt {
  // Of each piece's file. After a power loss it can be less than was sent.
  std::map<std::string, int64_t> sizes;
  // For each of those shells, the first letter that its client has yet to read, or 0.
  std::map<std::string, int64_t> first_unread;
};

// The verb `listen`. It is answered once the news differs from the last.
struct Inquiry {
  std::string replica;
  std::string last_version;
  bool wants_claims = false;
  // For each shell that has room for input, the last letter that has arrived.
  std::map<std::string, int64_t> typed_through;
  Strings closed_shells;
  Nanos wait = 0;
};

struct ShellNews {
  std::string request;
  std::string pulse;
  Letters typed;
};

struct News {
  std::string version;
  Nanos kill_time = 0;
  // Those of all replicas, or none.
  StringMap claims;
  // Of the peers whose ends this replica waits for, once they have ended.
  StringMap statuses;
  std::string image_digest;
  std::map<std::string, ShellNews> shells;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Ticket, address, authority_pem, attempt, secret)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Arrival, index, agent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Program, path, size, modified)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Welcome, replica, files, programs, gcsfuse, sizes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Piece, name, offset, data, replaces)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(NumberedLetter, number, kind, data)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Report, replica, pieces, claim, kill_time,
                                                has_terminal, printed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Receipt, sizes, first_unread)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Inquiry, replica, last_version, wants_claims,
                                                typed_through, closed_shells, wait)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ShellNews, request, pulse, typed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(News, version, kill_time, claims, statuses,
                                                image_digest, shells)

}  // namespace shunter::remote
