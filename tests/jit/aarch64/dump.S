// Loads and dumps a MachineState, by the plainest means.
//
// No branch reaches far without a register, so x16 waits below the stack window on the way in and
// on the way out. machine.cpp makes the code that fetches it and that puts it there.
        .arch   armv8-a+sve

#define FLAGS 256
#define FPCR 264
#define EXIT 272
#define VECTORS 384
#define FPSR 2432
#define PARKED_X16 -136
#define LOW 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
#define ALL LOW, 16, HIGH, 31
#define CALLEE_SAVED x18, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, x30, \
                     d8, d9, d10, d11, d12, d13, d14, d15

.macro  function name
        .globl  \name
        .type   \name, %function
\name:
.endm

.macro  address reg, symbol
        adrp    \reg, \symbol
        add     \reg, \reg, :lo12:\symbol
.endm

// Leaves in x0 the Scalable that `pointer` names.
.macro  unless_sve label, pointer
        address x0, \pointer
        ldr     x0, [x0]
        cbz     x0, \label
.endm

.macro  callee_saved move
        address x9, caller_registers
        .irp    reg, CALLEE_SAVED
        \move   \reg, [x9], 8
        .endr
.endm

        .text
function dump_enter                             // x0: code that fetches x16, and goes on
        callee_saved str
        mov     x1, sp
        str     x1, [x9]
        mov     x16, x0
        address x30, dump_input

        .irp    id, ALL
        ldr     q\id, [x30, VECTORS + 64 * \id]
        .endr
        unless_sve 1f, dump_scalable_input
        .irp    id, ALL
        ldr     z\id, [x0, \id, mul vl]
        .endr
        addvl   x0, x0, 16
        addvl   x0, x0, 16
        ldr     p0, [x0, 16, mul vl]
        wrffr   p0.b
        .irp    id, LOW
        ldr     p\id, [x0, \id, mul vl]
        .endr
1:      ldr     x0, [x30, FLAGS]
        msr     nzcv, x0
        ldr     x0, [x30, FPCR]
        msr     fpcr, x0
        ldr     x0, [x30, FPSR]
        msr     fpsr, x0
        ldr     x0, [x30, 8 * 31]
        mov     sp, x0
        ldr     x0, [x30, 8 * 16]
        stur    x0, [sp, PARKED_X16]
        .irp    id, LOW, HIGH
        ldr     x\id, [x30, 8 * \id]
        .endr
        br      x16

function dump_exit_1
        address x16, dump_output
        str     x16, [x16, EXIT]                // anything but 0
function dump_exit_0
        address x16, dump_output
        .irp    id, LOW, HIGH
        str     x\id, [x16, 8 * \id]
        .endr
        ldur    x0, [sp, PARKED_X16]
        str     x0, [x16, 8 * 16]
        mov     x0, sp
        str     x0, [x16, 8 * 31]
        mrs     x0, nzcv
        str     x0, [x16, FLAGS]
        mrs     x0, fpcr
        str     x0, [x16, FPCR]
        mrs     x0, fpsr
        str     x0, [x16, FPSR]
        .irp    id, ALL
        str     q\id, [x16, VECTORS + 64 * \id]
        .endr
        unless_sve 1f, dump_scalable_output
        .irp    id, ALL
        str     z\id, [x0, \id, mul vl]
        .endr
        addvl   x0, x0, 16
        addvl   x0, x0, 16
        .irp    id, LOW
        str     p\id, [x0, \id, mul vl]
        .endr
        rdffr   p0.b
        str     p0, [x0, 16, mul vl]
1:      msr     fpcr, xzr
        callee_saved ldr
        ldr     x1, [x9]
        mov     sp, x1
        ret

function trash_machine_state
        .irp    id, 0, 1, 2, 3, 4, 5, 6, 7, 16, HIGH, 31
        movi    v\id\().16b, 0xba               // clears the rest of an SVE register
        .endr
        mov     x1, -0x0bad
        .irp    id, 8, 9, 10, 11, 12, 13, 14, 15
        mov     v\id\().d[1], x1
        .endr
        unless_sve 1f, dump_scalable_input
        .irp    id, LOW
        ptrue   p\id\().h
        .endr
        setffr
1:      mov     x0, 0x03c00000                  // default NaN, flush to zero, round to zero
        msr     fpcr, x0
        mov     x0, 0x9f
        msr     fpsr, x0
        .irp    id, LOW, 16, 17, 18
        mov     x\id, -0x0bad
        .endr
        cmn     x0, x1
        ret

function dump_sp
        mov     x0, sp
        ret

function dump_fpcr
        mrs     x0, fpcr
        ret

function dump_sve_size
        rdvl    x0, 1
        ret

        .bss
        .p2align 3
caller_registers: .zero 8 * 22                  // CALLEE_SAVED, and sp

        .section .note.GNU-stack, "", %progbits
