import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { ApiError, call, sleep, token } from "../../api";
import { cssValue } from "../../theme";
import { ShellInput } from "./shellInput";

const SHELLS = "/shunter/v1/shells";

interface Output {
  output: { data: string }[];
  after: number;
  exitStatus?: number;
}

const bytesOf = (binary: string) => Uint8Array.from(binary, (char) => char.charCodeAt(0));

function passInput(terminal: Terminal, input: ShellInput): void {
  const encoder = new TextEncoder();
  terminal.onData((text) =>
    input.type(Array.from(encoder.encode(text), (byte) => String.fromCharCode(byte)).join("")),
  );
  terminal.onBinary((binary) => input.type(binary));
  terminal.onResize(({ rows, cols }) => input.resize(rows, cols));
}

async function showOutput(terminal: Terminal, path: string, signal: AbortSignal): Promise<number> {
  for (let after = 0; ; ) {
    try {
      const answer = await call<Output>("POST", `${path}:read`, {
        body: { after },
        signal,
        waits: true,
      });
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

/** Returns the shell's exit status. `signal` hangs up, and takes the terminal away. `onDelay` is told whether typed keys are held up. */
export async function runShell(
  screen: HTMLElement,
  job: string,
  replica: string,
  signal: AbortSignal,
  onDelay: (delayed: boolean) => void,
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

  // The shell is hung up after signing out too, when the token is no longer stored.
  const bearer = token();
  const body = { job, replica, rows: terminal.rows, columns: terminal.cols };
  const path = `${SHELLS}/${(await call<{ id: string }>("POST", SHELLS, { body })).id}`;
  const hangUp = () => call("DELETE", path, { bearer, keepalive: true }).catch(() => {});
  addEventListener("pagehide", hangUp, { signal });
  try {
    signal.throwIfAborted();
    const input = new ShellInput(path, signal, onDelay);
    passInput(terminal, input);
    terminal.focus();
    return await Promise.race([showOutput(terminal, path, signal), input.refusal]);
  } finally {
    hangUp();
  }
}
