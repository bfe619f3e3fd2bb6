/* What the test of the C API needs of this architecture. */
#pragma once

#define RESULT "x0"
#define HALF_OF_RESULT "w0"
#define STACK_POINTER "sp"
#define FOREIGN_REGISTER "rax"
#define ARGUMENT_TO_RESULT "\xe0\x03\x00\xaa" /* mov x0, x0 */
#define RETURN "\xc0\x03\x5f\xd6"
