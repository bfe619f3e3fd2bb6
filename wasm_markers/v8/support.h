// Whether this processor has marks that `jitprobe record` can capture.
#pragma once

namespace jitprobe::v8 {

#ifdef __x86_64__
inline constexpr bool kCapturesMarks = true;
#else
inline constexpr bool kCapturesMarks = false;
#endif

inline constexpr const char* kUsePortableRecorder =
    "they are captured on x86-64 only, so use the npm package's startRecording()";

}  // namespace jitprobe::v8
