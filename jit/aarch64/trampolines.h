// The labels of trampolines.S, where each one's contract is stated.
#pragma once

extern "C" {
extern bool jitprobe_has_sve;

[[noreturn]] void jitprobe_sigreturn(const void* frame);

// C++ takes only the addresses of these.
void jitprobe_call_hit_safe();
void jitprobe_enter_callback();
void jitprobe_copy_memory();
void jitprobe_copy_string();

void jitprobe_copy_word_read();
void jitprobe_copy_word_failed();
void jitprobe_copy_byte_read();
void jitprobe_copy_byte_failed();
}
