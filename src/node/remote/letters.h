#pragma once

#include <cstdint>

#include "node/remote/protocol.h"
#include "node/supervisor/shell_folder.h"

// Carries a shell's letters between the two copies of a mailbox.
namespace shunter::remote {

// Those after the number `after`, in order, until they come to `budget` bytes.
Letters LettersAfter(const supervisor::Mailbox& mailbox, int64_t after, size_t budget);
Status PostLetters(const Letters& letters, const supervisor::Mailbox& mailbox);
void RemoveLettersThrough(const supervisor::Mailbox& mailbox, int64_t number);

}  // namespace shunter::remote
