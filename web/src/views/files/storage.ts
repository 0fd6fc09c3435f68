import { errorIn, token, withQuery } from "../../api";

// The console is a client of the Cloud Storage API like any other.
export const BUCKETS = "/storage/v1/b";

export const objectsOf = (bucket: string): string => `${BUCKETS}/${encodeURIComponent(bucket)}/o`;

export const contentOf = (bucket: string, name: string): string =>
  `/download${objectsOf(bucket)}/${encodeURIComponent(name)}?alt=media`;

interface Upload {
  bucket: string;
  name: string;
  content: Blob;
  /** Otherwise an object of that name is an error with the status 412. */
  replaces: boolean;
  onProgress?: (share: number) => void;
}

export function upload({ bucket, name, content, replaces, onProgress }: Upload): Promise<void> {
  const query = { uploadType: "media", name, ifGenerationMatch: replaces ? undefined : 0 };
  // fetch() cannot tell how much has gone.
  const request = new XMLHttpRequest();
  request.open("POST", withQuery(`/upload${objectsOf(bucket)}`, query));
  request.setRequestHeader("Authorization", `Bearer ${token()}`);
  request.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / Math.max(total, 1));
  return new Promise((resolve, reject) => {
    request.onloadend = () =>
      request.status === 200 ? resolve() : reject(errorIn(request.status, request.responseText));
    request.send(content);
  });
}
