// The offsets that the stubs, trampolines.S and context.cpp agree on. They are macros because the
// assembler reads them too.
//
// A stub's frame, on the program's stack. A stub changes rax, rcx and rdx, and no other register.
//
//   FRAME_TO_PROGRAM_SP  the program's rsp
//                        128 bytes of red zone, never touched
//   FRAME_NUMBER         pushed by the site
//   FRAME_PC             where the program goes on: pushed by the site's call
//   FRAME_TESTED         a MemoryHeader and the word of a condition. Later, the chunk or a mark
//   FRAME_ON_FAULT       where to go on if a read of the program's memory faults
//   FRAME_FLAGS          all flags, if the probe reads them
//   FRAME_STATUS         the status flags, if the stub changes them
//   FRAME_KEPT           what a step needs the registers of: the dispatch entry, or the site's id
//   FRAME_RDX, FRAME_RCX, FRAME_RAX
//   FRAME_LANE           the stub's rsp, and the lane's mark
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum)
#define FRAME_LANE 0
#define FRAME_RAX 8
#define FRAME_RCX 16
#define FRAME_RDX 24
#define FRAME_KEPT 32
#define FRAME_STATUS 40
#define FRAME_FLAGS 48
#define FRAME_ON_FAULT 56
#define FRAME_TESTED 64
#define FRAME_CHUNK FRAME_TESTED
#define FRAME_MARK FRAME_TESTED
#define FRAME_PC 88
#define FRAME_NUMBER 96
/// What a stub's `ret` takes off the stack: the number and the red zone.
#define FRAME_ABOVE_PC (8 + 128)
#define FRAME_TO_PROGRAM_SP (FRAME_PC + 8 + FRAME_ABOVE_PC)

// jitprobe_context, at the top of the lane's stack.
#define STATE_GPRS 0
#define STATE_PC 256
#define STATE_FLAGS 264
#define STATE_MXCSR 272
#define STATE_VECTOR_SIZE 276
#define STATE_LANE 280
#define STATE_NUMBER 288
#define STATE_MASKS 320
#define STATE_VECTORS 384
#define STATE_X87 2432
#define STATE_SIZE 2944

#define LANE_USER 0
#define LANE_STACK_TOP 24
#define LANE_CALLBACK_MARK 32

#define TABLES_STUBS 2048

#define CPU_VECTOR_SIZE 0
#define CPU_HAS_LAHF 4
#define CPU_HAS_XGETBV1 5
#define CPU_HAS_APX 6
// NOLINTEND(modernize-macro-to-enum)
