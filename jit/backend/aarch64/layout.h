// The offsets that the stubs, trampolines.S and state.h agree on. They are macros because the
// assembler reads them too.
//
// A stub's frame, on the program's stack. Linux has no red zone on AArch64.
//
//   FRAME_TO_PROGRAM_SP  the program's sp
//   FRAME_X16            x16 and x30, saved by the site. x16 holds the dispatch entry
//   FRAME_LANE           the lane's mark
//   FRAME_TESTED         a MemoryHeader and the word of a condition. Later, a callback's mark
//   FRAME_X10            x10 and x11, only where a probe reads memory
//   FRAME_RETURN         the way back into the site
//   FRAME_NUMBER         the site's
//   FRAME_X14            x14 holds the record, and x15 each value on its way
//   FRAME_X12            the stub's sp. x12 holds the lane, and x13 the chunk
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum)
#define FRAME_X12 0
#define FRAME_X14 16
#define FRAME_NUMBER 32
#define FRAME_RETURN 40
#define FRAME_X10 48
#define FRAME_TESTED 64
#define FRAME_MARK FRAME_TESTED
#define FRAME_LANE 88
#define FRAME_X16 96
#define FRAME_X30 104
#define FRAME_TO_PROGRAM_SP 112

// jitprobe_context, at the top of the lane's stack.
#define STATE_GPRS 0
#define STATE_PC 256
#define STATE_NZCV 264
#define STATE_FPCR 272
#define STATE_FPSR 280
#define STATE_VECTOR_SIZE 288
#define STATE_LANE 296
#define STATE_NUMBER 304
#define STATE_VECTORS 320
#define STATE_SIZE 9056

#define LANE_STACK_TOP 24
#define LANE_CALLBACK_MARK 32
// NOLINTEND(modernize-macro-to-enum)
