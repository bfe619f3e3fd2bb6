#include "jit.h"

int main(void) { return run_jit(); }
