import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { ApiError, call, sleep } from "../api";
import { cssValue } from "../theme";

const SHELLS = "/shunter/v1/shells";
const LARGEST_WRITE = 32_768;

interface Output {
  output: { data: string }[];
  after: number;
  exitStatus?: number;
}

const bytesOf = (binary: string) => Uint8Array.from(binary, (char) => char.charCodeAt(0));

/** Sends one request at a time, so that keys arrive in order. Those that wait go together. */
function passInput(terminal: Terminal, path: string, signal: AbortSignal): void {
  let typed = "";
  let turn: Promise<unknown> = Promise.resolve();
  const queue = (next: () => object | undefined) => {
    turn = turn.then(async () => {
      const body = next();
      if (body) await call("POST", `${path}:write`, { body, signal }).catch(() => {});
    });
  };
  const takeTyped = () => {
    const part = typed.slice(0, LARGEST_WRITE);
    typed = typed.slice(LARGEST_WRITE);
    if (typed) queue(takeTyped);
    return part ? { data: btoa(part) } : undefined;
  };
  const type = (binary: string) => {
    typed += binary;
    queue(takeTyped);
  };
  const encoder = new TextEncoder();
  terminal.onData((text) =>
    type(Array.from(encoder.encode(text), (byte) => String.fromCharCode(byte)).join("")),
  );
  terminal.onBinary(type);
  terminal.onResize(({ rows, cols }) => queue(() => ({ rows, columns: cols })));
}

async function showOutput(terminal: Terminal, path: string, signal: AbortSignal): Promise<number> {
  for (let after = 0; ; ) {
    try {
      const answer = await call<Output>("POST", `${path}:read`, { body: { after }, signal });
      // Waiting for each write keeps a flood in the replica, and out of this page's memory.
      for (const { data } of answer.output)
        await new Promise<void>((done) => terminal.write(bytesOf(atob(data)), done));
      if (answer.exitStatus !== undefined) return answer.exitStatus;
      after = answer.after;
    } catch (error) {
      // A shell outlasts a restart of the service.
      if (signal.aborted || !(error instanceof ApiError) || error.status !== 0) throw error;
      await sleep(500);
    }
  }
}

/** Returns the shell's exit status. `signal` hangs up, and takes the terminal away. */
export async function runShell(
  screen: HTMLElement,
  job: string,
  replica: string,
  signal: AbortSignal,
): Promise<number> {
  signal.throwIfAborted();
  const terminal = new Terminal({
    fontFamily: cssValue("mono"),
    fontSize: 13,
    cursorBlink: true,
    scrollback: 10_000,
    theme: { background: cssValue("screen"), foreground: "#dfe3ea" },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(screen);
  fit.fit();
  terminal.attachCustomKeyEventHandler((event) => {
    const leaves = event.ctrlKey && event.shiftKey && event.code === "Period";
    if (leaves) terminal.blur();
    return !leaves;
  });
  const resizing = new ResizeObserver(() => fit.fit());
  resizing.observe(screen);
  signal.addEventListener("abort", () => {
    resizing.disconnect();
    terminal.dispose();
  });

  const body = { job, replica, rows: terminal.rows, columns: terminal.cols };
  const path = `${SHELLS}/${(await call<{ id: string }>("POST", SHELLS, { body })).id}`;
  const hangUp = () => call("DELETE", path, { keepalive: true }).catch(() => {});
  addEventListener("pagehide", hangUp, { signal });
  try {
    signal.throwIfAborted();
    passInput(terminal, path, signal);
    terminal.focus();
    return await showOutput(terminal, path, signal);
  } finally {
    hangUp();
  }
}
