// jitprobe_guarded_copy(out, address, size, stops_after_nul): see known_pages.cpp.
        .intel_syntax noprefix
        .text
        .p2align 4
        .globl  jitprobe_guarded_copy, jitprobe_guarded_copy_failed
        .hidden jitprobe_guarded_copy, jitprobe_guarded_copy_failed
        .type   jitprobe_guarded_copy, @function
jitprobe_guarded_copy:
        .cfi_startproc
        xor     eax, eax
        test    cl, cl
        jnz     1f
        mov     rcx, rdx
        rep movsb
        mov     rax, rdx
        ret
1:      movzx   ecx, byte ptr [rsi + rax]
        mov     [rdi + rax], cl
        inc     rax
        jrcxz   2f
        cmp     rax, rdx
        jb      1b
2:      ret
jitprobe_guarded_copy_failed:
        xor     eax, eax
        ret
        .cfi_endproc
        .size   jitprobe_guarded_copy, . - jitprobe_guarded_copy

        .section .note.GNU-stack, "", @progbits
