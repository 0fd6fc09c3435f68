import { ApiError, call, errorIn, token, withQuery } from "../../api";

// The console is a client of the Cloud Storage API like any other.
export const BUCKETS = "/storage/v1/b";

const bucketAt = (bucket: string): string => `${BUCKETS}/${encodeURIComponent(bucket)}`;

export const objectsOf = (bucket: string): string => `${bucketAt(bucket)}/o`;

const objectAt = (bucket: string, name: string): string =>
  `${objectsOf(bucket)}/${encodeURIComponent(name)}`;

export const factsOf = (bucket: string, name: string): string =>
  `${objectAt(bucket, name)}?fields=size,updated`;

export const mediaOf = (bucket: string, name: string): string =>
  `/download${objectAt(bucket, name)}?alt=media`;

const isMissing = (error: unknown): boolean => error instanceof ApiError && error.status === 404;

export async function exists(bucket: string, name: string): Promise<boolean> {
  try {
    await call("GET", factsOf(bucket, name));
    return true;
  } catch (error) {
    if (isMissing(error)) return false;
    throw error;
  }
}

/** A name that ends in a slash is a folder, which goes with all that is in it. */
export async function remove(bucket: string, name: string): Promise<void> {
  try {
    if (!name.endsWith("/")) await call("DELETE", objectAt(bucket, name));
    else await call("POST", withQuery(`${bucketAt(bucket)}/deleteRecursive`, { prefix: name }));
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
}

export interface Part {
  bytes: Uint8Array<ArrayBuffer>;
  isWhole: boolean;
}

/** At most `most` bytes, from the start or the end. An object in gzip may hold more than its size. */
export async function readPart(
  path: string,
  { size, most, atEnd }: { size: number; most: number; atEnd: boolean },
  signal: AbortSignal,
): Promise<Part> {
  const range =
    size > most ? { Range: atEnd ? `bytes=-${most}` : `bytes=0-${most - 1}` } : undefined;
  const headers = { Authorization: `Bearer ${token()}`, ...range };
  const response = await fetch(path, { headers, signal, cache: "no-store" });
  if (!response.ok || !response.body) throw errorIn(response.status, await response.text());
  const reader = response.body.getReader();
  const blocks: Uint8Array<ArrayBuffer>[] = [];
  let length = 0;
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    blocks.push(next.value);
    length += next.value.length;
    if (length > most) await reader.cancel();
  }
  const bytes = new Uint8Array(await new Blob(blocks).slice(0, most).arrayBuffer());
  return { bytes, isWhole: !range && length <= most };
}

interface Sending {
  bucket: string;
  name: string;
  content: Blob;
  /** Otherwise an object of that name is an error with the status 412. */
  replaces: boolean;
  onProgress?: (share: number) => void;
  signal?: AbortSignal;
}

export function send({
  bucket,
  name,
  content,
  replaces,
  onProgress,
  signal,
}: Sending): Promise<void> {
  const query = { uploadType: "media", name, ifGenerationMatch: replaces ? undefined : 0 };
  // fetch() cannot tell how much has gone.
  const request = new XMLHttpRequest();
  request.open("POST", withQuery(`/upload${objectsOf(bucket)}`, query));
  request.setRequestHeader("Authorization", `Bearer ${token()}`);
  request.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / Math.max(total, 1));
  signal?.addEventListener("abort", () => request.abort());
  return new Promise((resolve, reject) => {
    request.onloadend = () =>
      request.status === 200 ? resolve() : reject(errorIn(request.status, request.responseText));
    request.send(content);
  });
}
