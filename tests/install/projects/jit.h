#ifndef JIT_H
#define JIT_H

/* Generates a function whose probe reads a pointer, and calls it with a good one and a bad one.
 * Returns 0 if all went well. */
int run_jit(void);

#endif
