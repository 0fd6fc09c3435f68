import { type Answer, closeSocket, NO_ANSWER, overSocket } from "./socket";

// The token is kept in this origin's storage. A cookie would also go to every other port of the host.
const TOKEN_KEY = "shunter.token";
export const TOKEN_CHANGED = "shunter:token";

export class ApiError extends Error {
  /** `status` is 0 if the service did not answer. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const token = (): string => localStorage.getItem(TOKEN_KEY) ?? "";

export function setToken(value: string): void {
  localStorage.setItem(TOKEN_KEY, value);
  dispatchEvent(new Event(TOKEN_CHANGED));
}

export function signOut(): void {
  localStorage.removeItem(TOKEN_KEY);
  closeSocket();
  dispatchEvent(new Event(TOKEN_CHANGED));
}

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

export function errorIn(status: number, body: string): ApiError {
  if (status === 0) return new ApiError("The service is not answering.", 0);
  try {
    return new ApiError(JSON.parse(body).error.message, status);
  } catch {
    return new ApiError(`The service answered ${status}.`, status);
  }
}

interface Options {
  body?: unknown;
  signal?: AbortSignal;
  /** In place of the stored token. */
  bearer?: string;
  /** It is sent even if the page is closing. */
  keepalive?: boolean;
  /** It may wait for news, so it must not hold one of the browser's six connections. */
  waits?: boolean;
  headers?: Record<string, string>;
}

async function overHttp(method: string, path: string, options: Options): Promise<Answer> {
  try {
    const response = await fetch(path, {
      method,
      headers: { ...options.headers, Authorization: `Bearer ${options.bearer ?? token()}` },
      body: options.body === undefined ? null : JSON.stringify(options.body),
      signal: options.signal ?? null,
      keepalive: options.keepalive ?? false,
    });
    return { text: await response.text(), status: response.status };
  } catch {
    return NO_ANSWER;
  }
}

/** The answer as it came. The status of one that did not is 0. */
export async function ask(method: string, path: string, options: Options = {}): Promise<Answer> {
  const { body, signal } = options;
  const bearer = token();
  let answer = NO_ANSWER;
  if (options.waits)
    answer = await overSocket(bearer, { method, path, body: JSON.stringify(body) }, signal);
  // Some proxies pass no WebSocket.
  if (answer.status === 0) answer = await overHttp(method, path, options);
  // A late refusal of an earlier token says nothing of the present one.
  if (answer.status === 401 && options.bearer === undefined && bearer === token()) signOut();
  return answer;
}

export function contentOf<T>({ status, text }: Answer): T {
  if (status === 0 || status >= 400) throw errorIn(status, text);
  return JSON.parse(text || "{}");
}

export const call = async <T>(method: string, path: string, options: Options = {}): Promise<T> =>
  contentOf<T>(await ask(method, path, options));

export type Query = Record<string, string | number | undefined>;

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${path}${path.includes("?") ? "&" : "?"}${text}` : path;
}

export const route = (name: string, query: Query = {}): string =>
  withQuery(`/shunter/v1/console/${name}`, query);

/** The browser saves the answer itself, so its size does not matter. */
export async function download(path: string, fileName: string): Promise<void> {
  const body = { download: path, fileName };
  const { ticket } = await call<{ ticket: string }>("POST", route("tickets"), { body });
  const link = document.createElement("a");
  link.href = `/console/download/${ticket}`;
  link.download = fileName;
  link.click();
}

export const sleep = (milliseconds: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A hidden tab asks for nothing, so that the service does no work for it. */
export function whenVisible(): Promise<void> {
  if (!document.hidden) return Promise.resolve();
  return new Promise((resolve) =>
    document.addEventListener("visibilitychange", () => resolve(), { once: true }),
  );
}
