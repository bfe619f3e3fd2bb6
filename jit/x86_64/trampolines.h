// The labels of trampolines.S, where each one's contract is stated. C++ takes only their addresses.
#pragma once

extern "C" {
void jitprobe_call_hit_safe();
void jitprobe_enter_callback();
void jitprobe_copy_memory();
void jitprobe_copy_string();

void jitprobe_copy_block_read();
void jitprobe_copy_block_failed();
void jitprobe_copy_byte_read();
void jitprobe_copy_byte_failed();
}
