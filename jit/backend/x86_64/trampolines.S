// The code that all stubs share. None of it changes a register or a flag that it does not name.
#include "jit/backend/x86_64/layout.h"

        .intel_syntax noprefix

.macro  function name
        .p2align 4
        .type   \name, @function
        .globl  \name
        .hidden \name
\name:
.endm

.macro  push_all registers:vararg
        .irp    reg, \registers
        push    \reg
        .endr
.endm

.macro  pop_all registers:vararg
        .irp    reg, \registers
        pop     \reg
        .endr
.endm

// Gives the program its registers back, and goes on there.
.macro  resume_program
        mov     rax, [rsp + FRAME_RAX]
        mov     rcx, [rsp + FRAME_RCX]
        mov     rdx, [rsp + FRAME_RDX]
        lea     rsp, [rsp + FRAME_PC]
        .cfi_def_cfa_offset 8 + FRAME_ABOVE_PC
        ret     FRAME_ABOVE_PC
.endm

.macro  cfi_of_frame cfa
        .cfi_def_cfa rsp, \cfa
        .cfi_offset rip, FRAME_PC - FRAME_TO_PROGRAM_SP
.endm

        .text

// What each site calls. It makes the frame, and jumps to the site's stub with its DispatchEntry in
// rcx. See jit/sites/dispatch.h.
        .p2align 6
function jitprobe_dispatch
        .cfi_startproc simple
        cfi_of_frame (8 + FRAME_ABOVE_PC)
        lea     rsp, [rsp - FRAME_PC]
        .cfi_def_cfa_offset FRAME_TO_PROGRAM_SP
        mov     [rsp + FRAME_RAX], rax
        mov     [rsp + FRAME_RCX], rcx
        mov     [rsp + FRAME_RDX], rdx
        lea     rdx, [rip + jitprobe_dispatch_tables]
        movzx   ecx, byte ptr [rsp + FRAME_NUMBER + 2]
        movzx   eax, word ptr [rsp + FRAME_NUMBER]
        mov     rcx, [rdx + 8 * rcx]
        lea     rcx, [rcx + 8 * rax]
        mov     eax, [rcx]
        jmp     [rdx + TABLES_STUBS + 8 * rax]
        .size   jitprobe_dispatch, . - jitprobe_dispatch

// The stub of a site that is off.
function jitprobe_skip_probe
        resume_program
        .cfi_endproc
        .size   jitprobe_skip_probe, . - jitprobe_skip_probe

// Calls the hit-safe function in rax with the argument in rdx. The result is in rax.
function jitprobe_call_hit_safe
        pushfq
        push_all rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp
        mov     rbp, rsp
        and     rsp, -16
        cld
        mov     rdi, rdx
        call    rax
        mov     rsp, rbp
        pop_all rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx
        popfq
        ret
        .size   jitprobe_call_hit_safe, . - jitprobe_call_hit_safe

// See jitprobe_locate_counters.
function jitprobe_find_counters
        push    rax
        lea     rax, [rip + jitprobe_find_own_counters]
        call    jitprobe_call_hit_safe
        pop     rax
        ret
        .size   jitprobe_find_counters, . - jitprobe_find_counters

#define GPR(id) (STATE_GPRS + 8 * id)
#define LOW_IDS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH_IDS 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define MASKS 0, 1, 2, 3, 4, 5, 6, 7
#define X87_IN_USE 0x01
#define UPPER_HALVES_IN_USE 0x44
#define DEFAULT_X87_CONTROL 0x037f
#define DEFAULT_MXCSR 0x1f80
#define STATUS_FLAGS 0x08d5
#define DIRECTION_FLAG 0x0400

.macro  store_vectors move, bank, ids:vararg
        .irp    id, \ids
        \move   [rsp + STATE_VECTORS + 64 * \id], \bank\id
        .endr
.endm

.macro  load_vectors move, bank, ids:vararg
        .irp    id, \ids
        \move   \bank\id, [rsp + STATE_VECTORS + 64 * \id]
        .endr
.endm

// Moves r16 to r31, in APX's REX2 encoding, which older assemblers lack.
#define STORE 0x89
#define LOAD 0x8b
.macro  move_apx_registers opcode
        .irp    id, HIGH_IDS
        .byte   0xd5, 0x48 | (\id & 8) >> 1, \opcode, 0x84 | (\id & 7) << 3, 0x24
        .long   GPR(\id)
        .endr
.endm

// A stub jumps here with a busy lane in rdx. It saves all state on the lane's stack, calls
// jitprobe_run_callback there, and goes on in the program with what that has made of the state.
function jitprobe_enter_callback
        .cfi_startproc simple
        .cfi_signal_frame                       // lets debuggers follow the change of stack
        cfi_of_frame FRAME_TO_PROGRAM_SP
        lea     rcx, [rsp + FRAME_MARK]
        mov     [rcx], rdx
        mov     [rdx + LANE_CALLBACK_MARK], rcx
        mov     rax, [rdx + LANE_STACK_TOP]
        lea     rax, [rax - STATE_SIZE]
        mov     [rax + STATE_LANE], rdx

        // Save the general registers.
        .irp    id, 0, 1, 2
        mov     rcx, [rsp + FRAME_RAX + 8 * \id]
        mov     [rax + GPR(\id)], rcx
        .endr
        mov     [rax + GPR(3)], rbx
        lea     rcx, [rsp + FRAME_TO_PROGRAM_SP]
        mov     [rax + GPR(4)], rcx
        mov     [rax + GPR(5)], rbp
        mov     [rax + GPR(6)], rsi
        mov     [rax + GPR(7)], rdi
        .irp    id, 8, 9, 10, 11, 12, 13, 14, 15
        mov     [rax + GPR(\id)], r\id
        .endr
        mov     rcx, [rsp + FRAME_PC]
        mov     [rax + STATE_PC], rcx
        mov     ecx, [rsp + FRAME_NUMBER]
        mov     [rax + STATE_NUMBER], ecx
        pushfq
        pop     rbp                             // rbp: the flags as they were
        mov     [rax + STATE_FLAGS], rbp
        mov     rsp, rax

        // From here an unwinder finds the program's registers in the state, by DWARF number.
        .cfi_escape 0x0f, 3, 0x77, GPR(4), 0x06                 // cfa = [rsp + GPR(4)]
        .cfi_escape 0x10, 16, 3, 0x77, 0x80, 0x02               // rip is at rsp + STATE_PC
        .cfi_escape 0x10, 3, 2, 0x77, GPR(3)
        .cfi_escape 0x10, 6, 2, 0x77, GPR(5)
        .irp    id, 12, 13, 14, 15
        .cfi_escape 0x10, \id, 3, 0x77, (0x80 | GPR(\id)), 0x00
        .endr

        test    ebp, DIRECTION_FLAG
        jz      1f
        cld
1:      stmxcsr [rsp + STATE_MXCSR]             // early, since its result is slow to arrive

        cmp     byte ptr [rip + jitprobe_cpu + CPU_HAS_APX], 0
        jne     .Lsave_apx
.Lsaved_apx:

        // glibc's string functions use these, so they are saved whether or not the program does.
        mov     r12d, [rip + jitprobe_cpu + CPU_VECTOR_SIZE]    // r12d: the CPU's vector size
        cmp     r12d, 64
        jne     1f
        store_vectors vmovaps, zmm, HIGH_IDS
        .irp    id, MASKS
        kmovq   [rsp + STATE_MASKS + 8 * \id], k\id
        .endr

        // Save the other vectors, only as wide as they are in use.
1:      mov     ebx, -1                                         // ebx: which state is in use
        cmp     byte ptr [rip + jitprobe_cpu + CPU_HAS_XGETBV1], 0
        je      1f
        mov     ecx, 1
        xgetbv
        mov     ebx, eax
1:      cmp     r12d, 16
        je      1f
        test    bl, UPPER_HALVES_IN_USE
        jnz     .Lsave_wide
1:      store_vectors movaps, xmm, LOW_IDS
        mov     dword ptr [rsp + STATE_VECTOR_SIZE], 16
.Lsaved_vectors:

        // Give C++ the default floating-point environment.
        mov     eax, [rsp + STATE_MXCSR]
        and     eax, ~0x3f                      // The exception flags may stay.
        cmp     eax, DEFAULT_MXCSR
        je      1f
        ldmxcsr [rip + .Ldefault_mxcsr]
1:      test    bl, X87_IN_USE
        jnz     .Lsave_x87
.Lsaved_x87:

        mov     rdi, rsp
        call    jitprobe_run_callback

        cmp     byte ptr [rip + jitprobe_cpu + CPU_HAS_APX], 0
        jne     .Lrestore_apx
.Lrestored_apx:
        cmp     r12d, 64
        jne     1f
        load_vectors vmovaps, zmm, HIGH_IDS
        .irp    id, MASKS
        kmovq   k\id, [rsp + STATE_MASKS + 8 * \id]
        .endr

        // Restore x87 before the low vectors, since fxrstor also loads those.
1:      test    bl, X87_IN_USE
        jnz     .Lrestore_x87
        fnstcw  [rsp + STATE_X87]
        fnstsw  ax
        test    ax, ax
        jnz     .Lreset_x87
        cmp     word ptr [rsp + STATE_X87], DEFAULT_X87_CONTROL
        jne     .Lreset_x87
.Lrestored_x87:
        ldmxcsr [rsp + STATE_MXCSR]

        cmp     dword ptr [rsp + STATE_VECTOR_SIZE], 16
        jne     .Lrestore_wide
        cmp     r12d, 16
        je      1f
        vzeroupper
1:      load_vectors movaps, xmm, LOW_IDS
.Lrestored_vectors:

        // Build the frame below the final sp, at rdx.
        mov     rdx, [rsp + GPR(4)]
        sub     rdx, FRAME_TO_PROGRAM_SP
        mov     rax, [rsp + STATE_PC]
        mov     [rdx + FRAME_PC], rax
        .irp    id, 0, 1, 2
        mov     rax, [rsp + GPR(\id)]
        mov     [rdx + FRAME_RAX + 8 * \id], rax
        .endr

        // popfq is slow. It is needed only for flags other than the status flags.
        mov     rax, [rsp + STATE_FLAGS]
        and     ebp, ~DIRECTION_FLAG
        xor     ebp, eax
        test    ebp, ~STATUS_FLAGS
        jnz     .Lpop_flags
        cmp     byte ptr [rip + jitprobe_cpu + CPU_HAS_LAHF], 0
        je      .Lpop_flags
        mov     ecx, eax
        and     ecx, 0x0800                     // OF
        add     cx, 0x7800                      // overflows if it is set
        mov     ah, al
        sahf
.Lrestored_flags:

        mov     rbx, [rsp + GPR(3)]
        mov     rbp, [rsp + GPR(5)]
        mov     rsi, [rsp + GPR(6)]
        mov     rdi, [rsp + GPR(7)]
        .irp    id, 8, 9, 10, 11, 12, 13, 14, 15
        mov     r\id, [rsp + GPR(\id)]
        .endr
        mov     rcx, [rsp + STATE_LANE]
        .cfi_remember_state
        mov     rsp, rdx
        cfi_of_frame FRAME_TO_PROGRAM_SP
        .irp    reg, rbx, rbp, r12, r13, r14, r15
        .cfi_same_value \reg
        .endr
        mov     qword ptr [rcx + LANE_CALLBACK_MARK], 0
        mov     qword ptr [rcx + LANE_USER], -1
        resume_program
        .cfi_restore_state

.Lsave_apx:
        move_apx_registers STORE
        jmp     .Lsaved_apx

.Lrestore_apx:
        move_apx_registers LOAD
        jmp     .Lrestored_apx

.Lpop_flags:
        push    rax
        popfq
        jmp     .Lrestored_flags

.Lsave_wide:
        mov     [rsp + STATE_VECTOR_SIZE], r12d
        cmp     r12d, 64
        je      1f
        store_vectors vmovaps, ymm, LOW_IDS
        jmp     2f
1:      store_vectors vmovaps, zmm, LOW_IDS
2:      vzeroupper
        jmp     .Lsaved_vectors

.Lrestore_wide:
        cmp     r12d, 64
        je      1f
        load_vectors vmovaps, ymm, LOW_IDS
        jmp     .Lrestored_vectors
1:      load_vectors vmovaps, zmm, LOW_IDS
        jmp     .Lrestored_vectors

.Lsave_x87:
        fxsave64 [rsp + STATE_X87]
        fninit
        jmp     .Lsaved_x87

        // x87 counts as in use after any signal. If it is as good as new, it is made new, so that
        // the next callback is quick again.
.Lrestore_x87:
        cmp     byte ptr [rip + jitprobe_cpu + CPU_HAS_XGETBV1], 0
        je      1f
        cmp     dword ptr [rsp + STATE_X87], DEFAULT_X87_CONTROL    // and a status of 0
        jne     1f
        cmp     byte ptr [rsp + STATE_X87 + 4], 0                   // no register holds a value
        je      .Lreset_x87
1:      fxrstor64 [rsp + STATE_X87]
        jmp     .Lrestored_x87

.Lreset_x87:
        mov     eax, X87_IN_USE
        xor     edx, edx
        xrstor64 [rip + .Linitial_state]
        jmp     .Lrestored_x87
        .cfi_endproc
        .size   jitprobe_enter_callback, . - jitprobe_enter_callback

        .section .rodata
        .p2align 6
.Linitial_state:                                // an XSAVE area in which nothing is in use
        .zero   576
.Ldefault_mxcsr:
        .long   DEFAULT_MXCSR

        .section .note.GNU-stack, "", @progbits
