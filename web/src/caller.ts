import { createContext } from "preact";
import { useContext } from "preact/hooks";

/** Who is signed in. The name of the service's own user is empty. */
export interface Caller {
  name: string;
  admin: boolean;
}

/** It holds nothing until the service has answered. */
export const CallerContext = createContext<Caller | undefined>(undefined);

export const useCaller = (): Caller | undefined => useContext(CallerContext);

/** Whether to offer a change. The service decides again when it is asked for. */
export const mayChange = (caller: Caller | undefined, owner: string): boolean =>
  caller !== undefined && (caller.admin || caller.name === owner);

export const ownerOf = (resource: { labels?: Record<string, string> }): string =>
  resource.labels?.shunter_submitter ?? "";

/** As the command line shows it. */
export const shownOwner = (owner: string): string => owner || "(service)";
