// The tab's one WebSocket, which carries all that waits for news. src/services/console/tab_socket.h
// has the protocol.

export interface Answer {
  status: number;
  text: string;
}

export const NO_ANSWER: Answer = { status: 0, text: "" };

// A socket that is not open by then is given up, and its requests go over HTTP.
const OPENING_LIMIT = 10_000;

type Listener = (answer: Answer) => void;

class Channel {
  private readonly socket = new WebSocket(
    `${location.origin.replace("http", "ws")}/console/socket`,
  );
  private readonly listeners = new Map<number, Listener>();
  private readonly unsent: object[];
  private nextId = 1;
  closed = false;

  constructor(readonly token: string) {
    this.unsent = [{ token }];
    this.socket.onopen = () => this.send();
    setTimeout(
      () => this.socket.readyState === WebSocket.CONNECTING && this.close(),
      OPENING_LIMIT,
    );
    this.socket.onclose = () => this.close();
    this.socket.onmessage = ({ data }: MessageEvent<string>) => {
      const [head = "", id, status] = /^(\d+) (\d+) /.exec(data) ?? [];
      this.listeners.get(Number(id))?.({ status: Number(status), text: data.slice(head.length) });
    };
  }

  /** Returns the function that ends it. */
  begin(request: object, listener: Listener): () => void {
    const id = this.nextId++;
    this.listeners.set(id, listener);
    this.send({ id, ...request });
    return () => this.listeners.delete(id) && this.send({ id });
  }

  close(): void {
    this.closed = true;
    this.socket.close();
    for (const listener of this.listeners.values()) listener(NO_ANSWER);
    this.listeners.clear();
  }

  private send(...messages: object[]): void {
    this.unsent.push(...messages);
    if (this.socket.readyState !== WebSocket.OPEN) return;
    for (const message of this.unsent.splice(0)) this.socket.send(JSON.stringify(message));
  }
}

let channel: Channel | undefined;

export const closeSocket = (): void => channel?.close();

/**
 * Sends a request, and passes its answers to `goesOn` until that returns false. Resolves to the
 * last, which is NO_ANSWER if the socket closed or `signal` aborted.
 */
export function overSocket(
  token: string,
  request: object,
  signal: AbortSignal | undefined,
  goesOn: (answer: Answer) => boolean = () => false,
): Promise<Answer> {
  if (signal?.aborted) return Promise.resolve(NO_ANSWER);
  if (channel?.token !== token) closeSocket();
  const open = channel?.closed === false ? channel : new Channel(token);
  channel = open;
  return new Promise((resolve) => {
    const finish = (answer: Answer) => {
      end();
      signal?.removeEventListener("abort", abort);
      resolve(answer);
    };
    const abort = () => finish(NO_ANSWER);
    const end = open.begin(request, (answer) => {
      if (answer.status === 0 || !goesOn(answer)) finish(answer);
    });
    signal?.addEventListener("abort", abort);
  });
}
