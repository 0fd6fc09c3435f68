#pragma once

#include <functional>
#include <string>

#include "node/serving/row_reader.h"

namespace shunter::serving {

struct Instance {
  // The JSON that the server is sent.
  std::string sent;
  // What stands for it in the output: `"instance":...` or `"key":...`.
  std::string echo;
  // If this is set there is nothing to send.
  Status error;
};

// Gives the content of the file that a line of a file list names.
using ListedFileReader = std::function<StatusOr<std::string>(const std::string& uri)>;

// `columns` are those of a CSV file.
Instance InstanceOf(const Row& row, const Strings& columns, const BatchPlan& plan,
                    const ListedFileReader& read_listed);

}  // namespace shunter::serving
