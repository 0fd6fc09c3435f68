import type { Query } from "../../api";
import { href, listed } from "../../router";

function addressOf(name: string, project: string | undefined, query: Query): string {
  const [, number = "", , region = "", , store, , id = ""] = name.split("/");
  return href(["experiments", project ?? number, region, id], {
    store: store === "default" ? "" : store,
    ...query,
  });
}

/** From projects/P/locations/R/metadataStores/S/contexts/ID. */
export const experimentAddress = (name: string, project?: string): string =>
  addressOf(name, project, {});

/** The experiment with only that run. Both are names of contexts. */
export const runAddress = (experiment: string, run: string): string =>
  addressOf(experiment, undefined, { runs: listed(run.split("/").slice(-1)), only: 1 });
