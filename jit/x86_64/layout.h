// The offsets that the stubs, trampolines.S and context.cpp agree on. They are macros because the
// assembler reads them too.
//
// A stub's frame, on the program's stack:
//
//   FRAME_TO_PROGRAM_SP  the program's rsp
//                        128 bytes of red zone, never touched
//   FRAME_PC             where the program goes on: pushed by a portable site's call
//   FRAME_RDI            only where a site reads memory
//   FRAME_RSI            rsi holds the lane
//   FRAME_RDX
//   FRAME_RCX            rcx holds the record, and is what jrcxz tests
//   FRAME_RAX            the stub's rsp
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum)
#define FRAME_RAX 0
#define FRAME_RCX 8
#define FRAME_RDX 16
#define FRAME_RSI 24
#define FRAME_RDI 32
#define FRAME_PC 40
#define RED_ZONE 128
#define FRAME_TO_PROGRAM_SP (FRAME_PC + 8 + RED_ZONE)

// Context::State, at the top of the lane's stack.
#define STATE_GPRS 0
#define STATE_PC 128
#define STATE_FLAGS 136
#define STATE_MXCSR 144
#define STATE_VECTOR_SIZE 148
#define STATE_FIRST_PC 152
#define STATE_STUB 160
#define STATE_LANE 168
#define STATE_MASKS 192
#define STATE_VECTORS 256
#define STATE_X87 2304
#define STATE_SIZE 2816

#define LANE_IDLE 0
#define LANE_IN_CALLBACK 4
#define LANE_STACK_TOP 16

#define CPU_VECTOR_SIZE 0
#define CPU_HAS_LAHF 4
#define CPU_HAS_XGETBV1 5
// NOLINTEND(modernize-macro-to-enum)
