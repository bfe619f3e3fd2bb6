// The labels of trampolines.S, where each one's contract is stated.
#pragma once

extern "C" {
extern bool jitprobe_has_sve;

[[noreturn]] void jitprobe_sigreturn(const void* frame);

// C++ takes only the addresses of these.
void jitprobe_skip_probe();
void jitprobe_call_hit_safe();
void jitprobe_enter_callback();
}
