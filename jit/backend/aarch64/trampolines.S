// The code that all stubs share. None of it changes a register or a flag that it does not name.
#include <asm/unistd.h>

#include "jit/backend/aarch64/layout.h"

        .arch_extension sve
        .arch_extension lse                     // only where there is SVE, which implies it

.macro  label name
        .globl  \name
        .hidden \name
\name:
.endm

.macro  function name
        .p2align 4
        .type   \name, %function
        label   \name
        hint    38                              // bti jc
.endm

#define GPR(id) (STATE_GPRS + 8 * id)
#define SVE_AREA_SIZE (STATE_SIZE - STATE_VECTORS)
#define CALLER_SAVED_IDS LOW_IDS, 16, 17, 18
#define LOW_IDS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH_IDS 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

// Stores or loads each pair of general registers, at its place in an array of them all.
.macro  move_pairs move, base, first, second, rest:vararg
        \move   x\first, x\second, [\base, 8 * \first]
        .ifnb   \rest
        move_pairs \move, \base, \rest
        .endif
.endm

.macro  move_neon move
        .irp    id, LOW_IDS, HIGH_IDS
        \move   q\id, [x1, 16 * \id]
        .endr
.endm

.macro  address_of target, name
        adrp    \target, \name
        add     \target, \target, :lo12:\name
.endm

// Changes x2.
.macro  branch_without_sve target
        adrp    x2, jitprobe_has_sve
        ldrb    w2, [x2, :lo12:jitprobe_has_sve]
        cbz     w2, \target
.endm

        .bss
        .p2align 4
.Lareas:
        .zero   64 * SVE_AREA_SIZE
.Lareas_taken:
        .zero   8
label jitprobe_has_sve
        .zero   1

        .text

// The stub of a site that is off.
function jitprobe_skip_probe
        ldp     x14, x15, [sp, FRAME_X14]
        ldp     x12, x13, [sp], FRAME_X16
        ret
        .size   jitprobe_skip_probe, . - jitprobe_skip_probe

// Stores z0 to z31, p0 to p15 and ffr at x1. Changes x1 and p0.
.Lsave_sve:
        .irp    id, LOW_IDS, HIGH_IDS
        str     z\id, [x1, \id, mul vl]
        .endr
        addvl   x1, x1, 16
        addvl   x1, x1, 16
        .irp    id, LOW_IDS
        str     p\id, [x1, \id, mul vl]
        .endr
        rdffr   p0.b
        str     p0, [x1, 16, mul vl]
        ret

// The inverse. Changes x1.
.Lrestore_sve:
        .irp    id, LOW_IDS, HIGH_IDS
        ldr     z\id, [x1, \id, mul vl]
        .endr
        addvl   x1, x1, 16
        addvl   x1, x1, 16
        ldr     p0, [x1, 16, mul vl]
        wrffr   p0.b
        .irp    id, LOW_IDS
        ldr     p\id, [x1, \id, mul vl]
        .endr
        ret

// Calls the hit-safe function in x15 with the argument in x14. The result is in x15.
// Such a function uses no vector register, but any system call clears what SVE adds to them. The
// program's stack may be small, so that state goes there only if all areas are taken.
function jitprobe_call_hit_safe
        sub     sp, sp, 8 * 24
        move_pairs stp, sp, CALLER_SAVED_IDS, 19, 20, 21
        mrs     x0, nzcv
        stp     x0, x30, [sp, 8 * 22]
        mov     x19, sp
        branch_without_sve .Lcall

        // Take an area: x20 is its address, and x21 its bit.
        address_of x3, .Lareas_taken
1:      ldr     x4, [x3]
        mvn     x21, x4
        cbz     x21, 2f
        clz     x5, x21
        mov     x21, 1 << 63
        lsr     x21, x21, x5
        ldseta  x21, x4, [x3]
        tst     x4, x21
        b.ne    1b
        address_of x20, .Lareas
        mov     x4, SVE_AREA_SIZE
        madd    x20, x4, x5, x20
        b       3f
2:      addvl   sp, sp, -32
        addvl   sp, sp, -3
        mov     x20, sp
3:      mov     x1, x20
        bl      .Lsave_sve

.Lcall:
        mov     x0, x14
        blr     x15
        str     x0, [x19, 8 * 15]

        branch_without_sve 1f
        mov     x1, x20
        bl      .Lrestore_sve
        address_of x3, .Lareas_taken
        stclrl  x21, [x3]
1:      mov     sp, x19
        ldp     x0, x30, [sp, 8 * 22]
        msr     nzcv, x0
        move_pairs ldp, sp, CALLER_SAVED_IDS, 19, 20, 21
        add     sp, sp, 8 * 24
        ret
        .size   jitprobe_call_hit_safe, . - jitprobe_call_hit_safe

// Tells an unwinder that a register is at sp + offset.
.macro  cfi_at_sp id, offset
        .cfi_escape 0x10, \id, 3, 0x8f, (0x80 | (\offset & 0x7f)), (\offset >> 7)
.endm

// A stub branches here with a busy lane in x12. It saves all state on the lane's stack, calls
// jitprobe_run_callback there, and returns to the site with what that has made of the state. If the
// callback has changed pc, it goes another way: see sigreturn.cpp.
function jitprobe_enter_callback
        .cfi_startproc
        .cfi_signal_frame                       // lets debuggers follow the change of stack
        .cfi_undefined x30
        add     x15, sp, FRAME_MARK
        str     x12, [x15]
        str     x15, [x12, LANE_CALLBACK_MARK]
        ldr     x15, [x12, LANE_STACK_TOP]
        sub     x15, x15, STATE_SIZE & ~0xfff
        sub     x15, x15, STATE_SIZE & 0xfff

        // Save the general registers.
        move_pairs stp, x15, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
        move_pairs stp, x15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
        ldp     x0, x1, [sp, FRAME_X12]
        stp     x0, x1, [x15, GPR(12)]
        ldp     x0, x1, [sp, FRAME_X14]
        stp     x0, x1, [x15, GPR(14)]
        ldp     x2, x0, [sp, FRAME_X16]
        str     x2, [x15, GPR(16)]
        add     x1, sp, FRAME_TO_PROGRAM_SP
        stp     x0, x1, [x15, GPR(30)]
        mrs     x0, nzcv
        add     x14, x30, 4
        stp     x14, x0, [x15, STATE_PC]
        ldr     x13, [sp, FRAME_NUMBER]
        stp     x12, x13, [x15, STATE_LANE]
        mov     x19, x30                        // x19: the way back into the site
        mov     sp, x15

        // From here an unwinder finds the program's registers in the state.
        .cfi_escape 0x0f, 4, 0x8f, GPR(31), 0x01, 0x06          // cfa = [sp + GPR(31)]
        cfi_at_sp 30, STATE_PC
        .irp    id, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
        cfi_at_sp \id, (8*\id)
        .endr

        // Save the floating-point environment, and give C++ the default one.
        mrs     x0, fpcr
        mrs     x1, fpsr
        stp     x0, x1, [sp, STATE_FPCR]
        cbz     x0, 1f
        msr     fpcr, xzr

        // Save the vectors.
1:      add     x1, sp, STATE_VECTORS
        branch_without_sve 1f
        bl      .Lsave_sve
        rdvl    x0, 1
        b       2f
1:      move_neon str
        mov     x0, 16
2:      str     x0, [sp, STATE_VECTOR_SIZE]

        mov     x0, sp
        bl      jitprobe_run_callback

        add     x1, sp, STATE_VECTORS
        branch_without_sve 1f
        bl      .Lrestore_sve
        b       2f
1:      move_neon ldr

        // Writing FPCR is slow, and seldom needed.
2:      ldp     x0, x1, [sp, STATE_FPCR]
        msr     fpsr, x1
        mrs     x1, fpcr
        cmp     x0, x1
        b.eq    1f
        msr     fpcr, x0

        // Build the frame below the final sp, at x15.
1:      ldp     x0, x15, [sp, GPR(30)]
        sub     x15, x15, FRAME_TO_PROGRAM_SP
        ldr     x1, [sp, GPR(16)]
        stp     x1, x0, [x15, FRAME_X16]
        ldp     x0, x1, [sp, GPR(12)]
        stp     x0, x1, [x15, FRAME_X12]
        ldp     x0, x1, [sp, GPR(14)]
        stp     x0, x1, [x15, FRAME_X14]

        ldr     x0, [sp, STATE_NZCV]
        msr     nzcv, x0
        mov     x30, x19
        move_pairs ldp, sp, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
        move_pairs ldp, sp, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
        ldr     x12, [sp, STATE_LANE]
        mov     sp, x15
        .cfi_def_cfa sp, FRAME_TO_PROGRAM_SP
        .cfi_undefined x30
        str     xzr, [x12, LANE_CALLBACK_MARK]
        mov     x15, -1
        stlr    x15, [x12]
        b       jitprobe_skip_probe
        .cfi_endproc
        .size   jitprobe_enter_callback, . - jitprobe_enter_callback

// Has the kernel load all state from the signal frame at x0.
function jitprobe_sigreturn
        mov     sp, x0
        mov     x8, __NR_rt_sigreturn
        svc     0
        .size   jitprobe_sigreturn, . - jitprobe_sigreturn

        .section .note.GNU-stack, "", %progbits
