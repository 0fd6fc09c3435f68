// Resources as Google's REST API gives them.
import { href } from "./router";

export const EVERYWHERE = "/v1/projects/-/locations/-";

/** The API's time in milliseconds, or 0. */
export const timeOf = (stamp: string | undefined): number => (stamp ? Date.parse(stamp) : 0);

export const lastPart = (name: string): string => name.slice(name.lastIndexOf("/") + 1);

const SECTIONS = { pipelineJobs: "pipelines", schedules: "schedules", models: "models" };
type Collection = keyof typeof SECTIONS;

/** The page of the pipeline job, schedule or model that is, or holds, what `name` names. */
export function addressOf(name: string, query: Record<string, string> = {}): string {
  const [, project = "", , region = "", collection, id = ""] = name.split("/");
  return href([SECTIONS[collection as Collection], project, region, id.split("@")[0] ?? ""], query);
}

/** The reverse, from the parts of an address that follow its section. */
export function nameAt(collection: Collection, path: string[]): string {
  const [project, region, id] = path.map(encodeURIComponent);
  return `projects/${project}/locations/${region}/${collection}/${id}`;
}

/** The bucket of a gs:// URI, and the names below it. */
export const partsOf = (uri: string): string[] =>
  uri.slice("gs://".length).split("/").filter(Boolean);

/** The folder that shows a gs:// file or folder among its neighbours. Nothing for other URIs. */
export function folderAround(uri: string): string | undefined {
  if (!uri.startsWith("gs://")) return undefined;
  const [bucket = "", ...path] = partsOf(uri);
  return href(["buckets", bucket, ...path.slice(0, -1)]);
}
