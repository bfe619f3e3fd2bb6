// The plain script, for a page, an extension or an engine's shell. It defines the global `jitprobe`.
import { connect } from "./connect.js";
import { makeMarkerModule } from "./marker_module.js";
import { getMarkers, getTraceFunctions } from "./markers.js";
import { startRecording, stopRecording } from "./recorder.js";
import { region } from "./region.js";
import { getValueMarker } from "./value_marker.js";

Object.assign(globalThis, {
  jitprobe: {
    getMarkers,
    getTraceFunctions,
    getValueMarker,
    makeMarkerModule,
    region,
    startRecording,
    stopRecording,
  },
});

connect();
