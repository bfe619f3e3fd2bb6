#include <jitprobe/wasm_markers.h>

#include <cstdio>

int main() {
  const jitprobe::Marker marker = jitprobe::parse_marker("A=0x10");
  if (!jitprobe::make_marker_module({&marker, 1}).empty()) std::printf("marker %u\n", marker.id);
}
