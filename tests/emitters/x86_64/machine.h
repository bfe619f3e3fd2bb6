/* What the test of the C API needs of this architecture. */
#pragma once

#define RESULT "rax"
#define HALF_OF_RESULT "eax"
#define STACK_POINTER "rsp"
#define FOREIGN_REGISTER "x0"
#define ARGUMENT_TO_RESULT "\x48\x89\xf8" /* mov rax, rdi */
#define RETURN "\xc3"
