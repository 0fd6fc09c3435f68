/* Prints a file as a TLS library reads it. */
#include <stdio.h>

int main(int argc, char** argv) {
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (file == NULL) return 1;
  for (int byte = getc(file); byte != EOF; byte = getc(file)) putchar(byte);
  return 0;
}
