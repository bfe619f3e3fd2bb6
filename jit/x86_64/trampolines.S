// The code that all stubs share. None of it changes a register or a flag that it does not name.
#include "jit/x86_64/layout.h"

        .intel_syntax noprefix

.macro  label name
        .globl  \name
        .hidden \name
\name:
.endm

.macro  function name
        .p2align 4
        .type   \name, @function
        label   \name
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

        .text

// Calls the hit-safe function in rax with the argument in edx. The result is in rax.
function jitprobe_call_hit_safe
        pushfq
        push_all rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp
        mov     rbp, rsp
        and     rsp, -16
        cld
        mov     edi, edx
        call    rax
        mov     rsp, rbp
        pop_all rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx
        popfq
        ret
        .size   jitprobe_call_hit_safe, . - jitprobe_call_hit_safe

// Both fill the bytes behind the MemoryHeader at rax, whose `readable` comes in as the size wanted
// and goes out as the size copied. They change rdx and rdi. A fault at a label ..._read goes on at
// ..._failed.
function jitprobe_copy_string
        pushfq
        push_all rcx, rsi
        xor     edx, edx                        // the byte to stop after
        jmp     .Lcopy_bytes
function jitprobe_copy_memory
        pushfq
        push_all rcx, rsi
        cld
        mov     rsi, [rax]
        mov     rcx, [rax + 8]
        lea     rdi, [rax + 16]
label jitprobe_copy_block_read
        rep movsb
        jmp     .Lcopied
label jitprobe_copy_block_failed
        mov     edx, -1                         // no byte has this value
.Lcopy_bytes:
        mov     rsi, [rax]
        xor     edi, edi
1:      cmp     rdi, [rax + 8]
        je      jitprobe_copy_byte_failed
label jitprobe_copy_byte_read
        movzx   ecx, byte ptr [rsi + rdi]
        mov     [rax + 16 + rdi], cl
        inc     rdi
        cmp     ecx, edx
        jne     1b
label jitprobe_copy_byte_failed
        mov     [rax + 8], rdi
.Lcopied:
        pop_all rsi, rcx
        popfq
        ret
        .size   jitprobe_copy_memory, . - jitprobe_copy_memory

#define GPR(id) (STATE_GPRS + 8 * id)
#define LOW_VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH_VECTORS 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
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

// Saves all state on the lane's stack, calls jitprobe_run_callback there, and loads the state.
// In: rsi is a busy lane, rdx the Site, and the stub's frame is complete but for rdi.
// Out: the frame is built anew below the final sp, and rsi is the lane. If the callback has changed
// pc, it does not return to the stub, but ends the probe itself.
function jitprobe_enter_callback
        .cfi_startproc simple
        .cfi_signal_frame                       // lets debuggers follow the change of stack
        .cfi_def_cfa rsp, 8 + FRAME_TO_PROGRAM_SP
        .cfi_offset rip, FRAME_PC - FRAME_TO_PROGRAM_SP
        mov     dword ptr [rsi + LANE_IN_CALLBACK], 1
        mov     rax, [rsi + LANE_STACK_TOP]
        lea     rax, [rax - STATE_SIZE]

        // Save the general registers.
        mov     rcx, [rsp + 8 + FRAME_RAX]
        mov     [rax + GPR(0)], rcx
        mov     rcx, [rsp + 8 + FRAME_RCX]
        mov     [rax + GPR(1)], rcx
        mov     rcx, [rsp + 8 + FRAME_RDX]
        mov     [rax + GPR(2)], rcx
        mov     rcx, [rsp + 8 + FRAME_RSI]
        mov     [rax + GPR(6)], rcx
        lea     rcx, [rsp + 8 + FRAME_TO_PROGRAM_SP]
        mov     [rax + GPR(4)], rcx
        mov     [rax + GPR(3)], rbx
        mov     [rax + GPR(5)], rbp
        mov     [rax + GPR(7)], rdi
        .irp    id, 8, 9, 10, 11, 12, 13, 14, 15
        mov     [rax + GPR(\id)], r\id
        .endr
        mov     rcx, [rsp + 8 + FRAME_PC]
        mov     [rax + STATE_PC], rcx
        mov     [rax + STATE_FIRST_PC], rcx
        mov     rcx, [rsp]
        mov     [rax + STATE_STUB], rcx
        mov     [rax + STATE_LANE], rsi
        pushfq
        pop     rbp                             // rbp: the flags as they were
        mov     [rax + STATE_FLAGS], rbp
        mov     rdi, rdx
        mov     rsp, rax

        // From here an unwinder finds the program's registers in the state, by DWARF number.
        .cfi_escape 0x0f, 3, 0x77, GPR(4), 0x06                 // cfa = [rsp + GPR(4)]
        .cfi_escape 0x10, 16, 3, 0x77, 0x80, 0x01               // rip is at rsp + STATE_PC
        .cfi_escape 0x10, 3, 2, 0x77, GPR(3)
        .cfi_escape 0x10, 6, 2, 0x77, GPR(5)
        .irp    id, 12, 13, 14, 15
        .cfi_escape 0x10, \id, 3, 0x77, (0x80 | GPR(\id)), 0x00
        .endr

        test    ebp, DIRECTION_FLAG
        jz      1f
        cld
1:      stmxcsr [rsp + STATE_MXCSR]             // early, since its result is slow to arrive

        // glibc's string functions use these, so they are saved whether or not the program does.
        mov     r12d, [rip + jitprobe_cpu + CPU_VECTOR_SIZE]    // r12d: the CPU's vector size
        cmp     r12d, 64
        jne     1f
        store_vectors vmovaps, zmm, HIGH_VECTORS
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
1:      store_vectors movaps, xmm, LOW_VECTORS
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

        mov     rsi, rsp
        call    jitprobe_run_callback

        cmp     r12d, 64
        jne     1f
        load_vectors vmovaps, zmm, HIGH_VECTORS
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
1:      load_vectors movaps, xmm, LOW_VECTORS
.Lrestored_vectors:

        // Build the frame below the final sp. rdx: where its return address lies.
        mov     rdx, [rsp + GPR(4)]
        sub     rdx, FRAME_TO_PROGRAM_SP + 8
        mov     rax, [rsp + STATE_PC]
        mov     [rdx + 8 + FRAME_PC], rax
        lea     rcx, [rip + .Lgo_elsewhere]
        cmp     rax, [rsp + STATE_FIRST_PC]
        cmove   rcx, [rsp + STATE_STUB]
        mov     [rdx], rcx
        mov     rcx, [rsp + GPR(0)]
        mov     [rdx + 8 + FRAME_RAX], rcx
        mov     rcx, [rsp + GPR(1)]
        mov     [rdx + 8 + FRAME_RCX], rcx
        mov     rcx, [rsp + GPR(2)]
        mov     [rdx + 8 + FRAME_RDX], rcx
        mov     rcx, [rsp + GPR(6)]
        mov     [rdx + 8 + FRAME_RSI], rcx
        mov     rdi, [rsp + GPR(7)]
        mov     [rdx + 8 + FRAME_RDI], rdi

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
        .irp    id, 8, 9, 10, 11, 12, 13, 14, 15
        mov     r\id, [rsp + GPR(\id)]
        .endr
        mov     rsi, [rsp + STATE_LANE]
        .cfi_remember_state
        mov     rsp, rdx
        .cfi_def_cfa rsp, 8 + FRAME_TO_PROGRAM_SP
        .cfi_offset rip, FRAME_PC - FRAME_TO_PROGRAM_SP
        .irp    reg, rbx, rbp, r12, r13, r14, r15
        .cfi_same_value \reg
        .endr
        mov     dword ptr [rsi + LANE_IN_CALLBACK], 0
        ret

.Lgo_elsewhere:
        .cfi_def_cfa_offset FRAME_TO_PROGRAM_SP
        mov     dword ptr [rsi + LANE_IDLE], 1
        mov     rax, [rsp + FRAME_RAX]
        mov     rcx, [rsp + FRAME_RCX]
        mov     rdx, [rsp + FRAME_RDX]
        mov     rsi, [rsp + FRAME_RSI]
        lea     rsp, [rsp + FRAME_PC]
        .cfi_def_cfa_offset 8 + RED_ZONE
        ret     RED_ZONE
        .cfi_restore_state

.Lpop_flags:
        push    rax
        popfq
        jmp     .Lrestored_flags

.Lsave_wide:
        mov     [rsp + STATE_VECTOR_SIZE], r12d
        cmp     r12d, 64
        je      1f
        store_vectors vmovaps, ymm, LOW_VECTORS
        jmp     2f
1:      store_vectors vmovaps, zmm, LOW_VECTORS
2:      vzeroupper
        jmp     .Lsaved_vectors

.Lrestore_wide:
        cmp     r12d, 64
        je      1f
        load_vectors vmovaps, ymm, LOW_VECTORS
        jmp     .Lrestored_vectors
1:      load_vectors vmovaps, zmm, LOW_VECTORS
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
