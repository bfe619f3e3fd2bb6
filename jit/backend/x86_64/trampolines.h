// The labels of trampolines.S, where each one's contract is stated. C++ takes only their addresses.
#pragma once

extern "C" {
void jitprobe_dispatch();
void jitprobe_skip_probe();
void jitprobe_call_hit_safe();
void jitprobe_find_counters();
void jitprobe_enter_callback();
}
