import { ApiError, ask, contentOf, sleep, token, whenVisible } from "./api";
import { type Answer, overSocket } from "./socket";

// Between tries while the service, or its socket, cannot be reached.
const RETRY_PAUSE = 1000;

interface Listeners<T> {
  onData: (data: T) => void;
  onError: (error: ApiError) => void;
}

/** Passes `take` each answer that the service pushes, until the socket closes or the tab is hidden. */
async function watch(
  request: { path: string; watch: number },
  signal: AbortSignal,
  take: (answer: Answer) => void,
): Promise<void> {
  if (document.hidden) return;
  const watching = new AbortController();
  const stop = () => watching.abort();
  signal.addEventListener("abort", stop, { signal: watching.signal });
  document.addEventListener("visibilitychange", stop, { signal: watching.signal });
  await overSocket(token(), request, watching.signal, (answer) => {
    // The request over HTTP that follows signs out.
    if (answer.status !== 401) take(answer);
    return answer.status !== 401;
  });
  stop();
}

/**
 * Tells of each new answer at `path` until `signal` aborts. The first comes over HTTP, which is
 * quicker than a new socket. So does one after each break, which tells an outage from a lost socket.
 */
export async function follow<T>(
  path: string,
  interval: number,
  signal: AbortSignal,
  { onData, onError }: Listeners<T>,
): Promise<void> {
  let last: Answer | undefined;
  let loading = false;
  const take = (answer: Answer) => {
    if (signal.aborted || (answer.status === last?.status && answer.text === last.text)) return;
    last = answer;
    loading = false;
    try {
      const data = contentOf<T & { loading?: boolean }>(answer);
      loading = data.loading ?? false;
      onData(data);
    } catch (error) {
      onError(error instanceof ApiError ? error : new ApiError("The answer is not JSON.", 500));
    }
  };
  for (; !signal.aborted; await whenVisible()) {
    const start = performance.now();
    const answer = await ask("GET", path, { signal });
    take(answer);
    if (loading) continue;
    if (signal.aborted || (interval === 0 && answer.status === 200)) return;
    if (answer.status !== 0) await watch({ path, watch: interval || RETRY_PAUSE }, signal, take);
    await sleep(start + RETRY_PAUSE - performance.now());
  }
}
