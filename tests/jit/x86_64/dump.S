// Loads and dumps a MachineState, by the plainest means.
        .intel_syntax noprefix

#define GENERAL 0
#define FLAGS 256
#define MXCSR 264
#define EXIT 272
#define MODE 280
#define MASKS 288
#define VECTORS 384
#define X87 2432
#define CLEAN_UPPER_HALVES 1
#define UNUSED_X87 2
#define IN rip + dump_input
#define OUT rip + dump_output
#define LOW 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define ALL_GENERAL rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15

.macro  function name
        .globl  \name
        .type   \name, @function
\name:
.endm

.macro  load move, bank, ids:vararg
        .irp    id, \ids
        \move   \bank\id, [IN + VECTORS + 64 * \id]
        .endr
.endm

.macro  store move, bank, ids:vararg
        .irp    id, \ids
        \move   [OUT + VECTORS + 64 * \id], \bank\id
        .endr
.endm

        .text
function dump_enter                             // rdi: the code
        .irp    reg, rbx, rbp, r12, r13, r14, r15
        push    \reg
        .endr
        mov     [rip + caller_sp], rsp
        mov     [rip + target], rdi

        fxrstor64 [IN + X87]
        cmp     dword ptr [rip + dump_vector_size], 32
        jb      .Lload_xmm
        test    byte ptr [IN + MODE], UNUSED_X87
        jz      1f
        mov     eax, 1
        xor     edx, edx
        xrstor64 [rip + nothing_in_use]
1:      cmp     dword ptr [rip + dump_vector_size], 64
        jb      1f
        load    vmovups, zmm, LOW, HIGH
        .irp    id, 0, 1, 2, 3, 4, 5, 6, 7
        kmovq   k\id, [IN + MASKS + 8 * \id]
        .endr
        jmp     2f
1:      load    vmovups, ymm, LOW
2:      test    byte ptr [IN + MODE], CLEAN_UPPER_HALVES
        jz      .Lload_xmm
        vzeroupper
.Lload_xmm:
        load    movups, xmm, LOW
        ldmxcsr [IN + MXCSR]
        push    qword ptr [IN + FLAGS]
        popfq
        .set    slot, GENERAL
        .irp    reg, ALL_GENERAL
        mov     \reg, [IN + slot]
        .set    slot, slot + 8
        .endr
        jmp     [rip + target]

function dump_exit_1
        mov     qword ptr [OUT + EXIT], 1
function dump_exit_0
        .set    slot, GENERAL
        .irp    reg, ALL_GENERAL
        mov     [OUT + slot], \reg
        .set    slot, slot + 8
        .endr
        mov     rsp, [rip + caller_sp]
        pushfq
        pop     qword ptr [OUT + FLAGS]
        stmxcsr [OUT + MXCSR]
        fxsave64 [OUT + X87]
        store   movups, xmm, LOW
        cmp     dword ptr [rip + dump_vector_size], 32
        jb      2f
        store   vmovups, ymm, LOW
        cmp     dword ptr [rip + dump_vector_size], 64
        jb      1f
        store   vmovups, zmm, LOW, HIGH
        .irp    id, 0, 1, 2, 3, 4, 5, 6, 7
        kmovq   [OUT + MASKS + 8 * \id], k\id
        .endr
1:      vzeroupper
2:      cld
        fninit
        ldmxcsr [rip + default_mxcsr]
        .irp    reg, r15, r14, r13, r12, rbp, rbx
        pop     \reg
        .endr
        ret

function trash_machine_state
        .irp    id, LOW
        pcmpeqd xmm\id, xmm\id
        .endr
        cmp     dword ptr [rip + dump_vector_size], 32
        jb      1f
        .irp    id, LOW
        vinsertf128 ymm\id, ymm\id, xmm0, 1
        .endr
        cmp     dword ptr [rip + dump_vector_size], 64
        jb      1f
        .irp    id, LOW, HIGH
        vpternlogd zmm\id, zmm\id, zmm\id, 0xff
        .endr
        .irp    id, 0, 1, 2, 3, 4, 5, 6, 7
        kxnorq  k\id, k\id, k\id
        .endr
1:      .rept   8
        fldpi
        .endr
        fsqrt                                   // sets the precision flag
        .rept   8
        fstp    st(0)
        .endr
        fldcw   [rip + truncating_x87]
        ldmxcsr [rip + truncating_mxcsr]
        .irp    reg, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        mov     \reg, -0x0bad
        .endr
        add     rax, rcx
        ret

function dump_environment                       // rdi: an Environment
        lea     rax, [rsp + 8]
        mov     [rdi + 512], rax
        pushfq
        pop     qword ptr [rdi + 520]
        fxsave64 [rdi]
        ret

        .section .rodata
        .p2align 6
nothing_in_use:   .zero 576
default_mxcsr:    .long 0x1f80
truncating_mxcsr: .long 0xffbf
truncating_x87:   .long 0x0c7f

        .bss
        .p2align 3
caller_sp:        .zero 8
target:           .zero 8

        .section .note.GNU-stack, "", @progbits
