# Script: writes OUTPUT, a source file that embeds FILE under the symbols NAME_begin, NAME_end and
# NAME_sha256. The hash also keeps a compiler cache from taking an older FILE for this one.
file(SHA256 "${FILE}" hash)
file(WRITE "${OUTPUT}" "asm(R\"(
  .section .rodata.${NAME}, \"a\"
  .global ${NAME}_begin, ${NAME}_end, ${NAME}_sha256
${NAME}_sha256: .asciz \"${hash}\"
${NAME}_begin: .incbin \"${FILE}\"
${NAME}_end:
  .text
)\");
")
