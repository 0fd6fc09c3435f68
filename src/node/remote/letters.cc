#include "node/remote/letters.h"

#include "base/encoding.h"

namespace shunter::remote {

using supervisor::Letter;
using supervisor::Mailbox;

Letters LettersAfter(const Mailbox& mailbox, int64_t after, size_t budget) {
  Letters letters;
  for (size_t bytes = 0; bytes < budget;) {
    const StatusOr<Letter> letter = mailbox.Read(++after);
    if (!letter.ok()) break;
    letters.push_back({.number = after,
                       .kind = static_cast<int>(letter->kind),
                       .data = Base64Encode(letter->data)});
    bytes += letter->data.size() + 1;
  }
  return letters;
}

Status PostLetters(const Letters& letters, const Mailbox& mailbox) {
  for (const NumberedLetter& letter : letters) {
    RETURN_IF_ERROR(mailbox.Post(letter.number, {.kind = static_cast<Letter::Kind>(letter.kind),
                                                 .data = Base64Decode(letter.data).value_or("")}));
  }
  return OkStatus();
}

void RemoveLettersThrough(const Mailbox& mailbox, int64_t number) {
  for (const int64_t old : mailbox.Numbers().value_or(std::vector<int64_t>())) {
    if (old <= number) mailbox.Remove(old);
  }
}

}  // namespace shunter::remote
