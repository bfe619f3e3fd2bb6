#include <jitprobe/jitprobe.h>
#include <stdio.h>

/* Returns the size of the site that the manual's sample puts at `code`. */
size_t emit_c_sample(uint8_t* code, size_t capacity) {
  const size_t used = 0;
#include "other-jits/the-c-api.inc"
  return size;
}
