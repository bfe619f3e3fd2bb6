// The offsets that the stubs, trampolines.S and state.h agree on. They are macros because the
// assembler reads them too.
//
// A stub's frame, on the program's stack. Linux has no red zone on AArch64.
//
//   FRAME_TO_PROGRAM_SP  the program's sp
//   FRAME_X30            saved by a portable site, and by a direct stub around a call
//   FRAME_RETURN         a portable stub's way back, saved around a call
//   FRAME_X10            x10 and x11, only where a site reads memory
//   FRAME_X14            x14 holds the record, and x15 each value on its way
//   FRAME_X12            the stub's sp. x12 holds the lane, and x13 the chunk
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum)
#define FRAME_X12 0
#define FRAME_X14 16
#define FRAME_X10 32
#define FRAME_RETURN 48
#define FRAME_X30 64
#define FRAME_TO_PROGRAM_SP 80

// Context::State, at the top of the lane's stack.
#define STATE_GPRS 0
#define STATE_PC 256
#define STATE_NZCV 264
#define STATE_FPCR 272
#define STATE_FPSR 280
#define STATE_VECTOR_SIZE 288
#define STATE_LANE 296
#define STATE_VECTORS 304
#define STATE_SIZE 9040

#define LANE_IN_CALLBACK 4
#define LANE_STACK_TOP 16
// NOLINTEND(modernize-macro-to-enum)
