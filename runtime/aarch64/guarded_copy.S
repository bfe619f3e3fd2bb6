// jitprobe_guarded_copy(out, address, size, stops_after_nul): see known_pages.cpp.
        .text
        .p2align 4
        .globl  jitprobe_guarded_copy, jitprobe_guarded_copy_failed
        .hidden jitprobe_guarded_copy, jitprobe_guarded_copy_failed
        .type   jitprobe_guarded_copy, %function
jitprobe_guarded_copy:
        .cfi_startproc
        mov     x4, 0                           // x4: how many bytes are done
        tbnz    w3, 0, 2f
1:      add     x5, x4, 8
        cmp     x5, x2
        b.hs    2f
        ldr     x6, [x1, x4]
        str     x6, [x0, x4]
        mov     x4, x5
        b       1b
2:      ldrb    w6, [x1, x4]
        strb    w6, [x0, x4]
        add     x4, x4, 1
        cbnz    w6, 3f
        tbnz    w3, 0, 4f
3:      cmp     x4, x2
        b.lo    2b
4:      mov     x0, x4
        ret
jitprobe_guarded_copy_failed:
        mov     x0, 0
        ret
        .cfi_endproc
        .size   jitprobe_guarded_copy, . - jitprobe_guarded_copy

        .section .note.GNU-stack, "", %progbits
