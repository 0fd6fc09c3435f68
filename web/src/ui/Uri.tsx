import type { JSX } from "preact";
import { folderAround } from "../resources";

/** A user chose it, so it is a link only into the console's own buckets. */
export function Uri({ uri }: { uri: string }): JSX.Element {
  const address = folderAround(uri);
  return address ? <a href={address}>{uri}</a> : <span>{uri}</span>;
}
