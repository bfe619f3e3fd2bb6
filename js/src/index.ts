// The package's public names. Anything heavy is to be reached through import() alone.
export { connect } from "./connect.js";
export { makeMarkerModule } from "./marker_module.js";
export type { Marker } from "./marker_module.js";
export { getMarkers, getTraceFunctions } from "./markers.js";
export { instrumentOnLoad } from "./on_load.js";
export type { InstrumentOptions } from "./on_load.js";
export type { TraceFunction } from "./realm.js";
export { startRecording, stopRecording } from "./recorder.js";
export type { RecordingOptions } from "./recorder.js";
export { region } from "./region.js";
export { TraceProcessor } from "./trace_processor.js";
export { getValueMarker } from "./value_marker.js";
export type {
  Conversion,
  ExportFormat,
  MetricTable,
  QueryOptions,
  QueryResult,
  ReadOptions,
  SqlValue,
  TraceSource,
} from "./trace_processor.js";
