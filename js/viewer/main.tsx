// The page: opening a trace, saving it in other formats, and the theme.
import { TraceProcessor } from "jitprobe";
import { render, type VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { messageOf } from "./format.js";
import { type Input, type Output, OUTPUTS, servedInput } from "./input.js";
import { type Lane, lanesOf } from "./lanes.js";
import { Trace } from "./trace.js";
import { Workspace } from "./workspace.js";

interface Opened {
  input: Input;
  trace: Trace;
  lanes: Lane[];
}

/** Says how the loading goes, until it gives the trace. */
function useTrace(input: Input | undefined, onError: (error: unknown) => void): Opened | string | undefined {
  const [state, setState] = useState<Opened | string>();
  useEffect(() => {
    if (!input) return;
    const replaced = new AbortController();
    const report = (next: Opened | string | undefined): void => {
      replaced.signal.throwIfAborted();
      setState(next);
    };
    const open = async (): Promise<void> => {
      report("Reading…");
      const trace = await Trace.load(await input.read(), replaced.signal, (bytes) =>
        report(`Reading… ${(bytes / 1e6).toFixed(0)} MB`),
      );
      report("Indexing…");
      report({ input, trace, lanes: await lanesOf(trace) });
    };
    open().catch((error: unknown) => {
      if (replaced.signal.aborted) return;
      setState(undefined);
      onError(error);
    });
    document.title = `${input.name} · jitprobe`;
    return () => replaced.abort();
  }, [input]);
  return state;
}

function App(): VNode {
  const [input, setInput] = useState(servedInput);
  const [error, setError] = useState<string>();
  const [saving, setSaving] = useState(false);
  const [dark, setDark] = useState(() => matchMedia("(prefers-color-scheme: dark)").matches);
  const picker = useRef<HTMLInputElement>(null);
  const onError = (cause: unknown): void => setError(messageOf(cause));
  const state = useTrace(input, onError);
  const opened = typeof state === "object" ? state : undefined;

  useLayoutEffect(() => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
  }, [dark]);

  const openFile = (file: File | undefined): void => {
    if (!file) return;
    setError(undefined);
    setInput({ name: file.name, read: () => Promise.resolve(file) });
  };
  const save = async (from: Input, output: Output): Promise<void> => {
    const { blob } = await TraceProcessor.convert(await from.read(), output.format);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(blob);
    link.download = `${from.name.replace(/\.\w+$/, "")}.${output.extension}`;
    link.click();
    URL.revokeObjectURL(link.href);
  };

  return (
    <main
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => {
        event.preventDefault();
        openFile(event.dataTransfer?.files[0]);
      }}
    >
      <header>
        <strong>jitprobe</strong>
        <h1>{input?.name}</h1>
        {opened &&
          OUTPUTS.map((output) => (
            <button
              disabled={saving}
              onClick={() => {
                setSaving(true);
                void save(opened.input, output).catch(onError).finally(() => setSaving(false));
              }}
            >
              Download {output.title}
            </button>
          ))}
        <button onClick={() => picker.current?.click()}>Open…</button>
        <button onClick={() => setDark(!dark)}>{dark ? "Light" : "Dark"} theme</button>
        <input
          ref={picker}
          type="file"
          hidden
          onChange={({ currentTarget }) => {
            openFile(currentTarget.files?.[0]);
            currentTarget.value = "";
          }}
        />
      </header>
      {error && (
        <div class="problems" role="alert">
          {error} <button onClick={() => setError(undefined)}>Dismiss</button>
        </div>
      )}
      {typeof state === "object" ? (
        <Workspace trace={state.trace} lanes={state.lanes} onError={onError} />
      ) : (
        <div class="welcome" role="status">
          <h2>{state ?? "Drop a trace here"}</h2>
          <p class="muted">It is read in this page, and never leaves your machine.</p>
        </div>
      )}
    </main>
  );
}

render(<App />, document.body);
