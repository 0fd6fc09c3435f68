// src/services/console/copy_pages.cc makes and checks the copies.
import { call, route } from "../../api";
import { lastPart } from "../../resources";
import { go, href } from "../../router";

export interface Copy {
  /** A job file. */
  text: string;
  parent: string;
  /** Of the job that is copied. */
  hasEnded: boolean;
  /** The variables whose values were not stored with the job. */
  credentials: string[];
  notes: string[];
  danger: string;
}

export interface Message {
  severity: "error" | "warning" | "notice";
  /** From 1, or 0 if it is about no line. */
  line: number;
  text: string;
}

export interface Report {
  messages: Message[];
  credentials: string[];
  /** Absent if there is an error. */
  request?: { collection: string; job: object };
}

export const CREDENTIAL_FIELD = "credential:";

/** The credentials in a form go in a header, so that they are not stored with the job. */
export function credentialsIn(form: FormData): Record<string, string> {
  const given = [...form]
    .filter(([field]) => field.startsWith(CREDENTIAL_FIELD))
    .map(([field, value]) => [field.slice(CREDENTIAL_FIELD.length), value]);
  if (given.length === 0) return {};
  const bytes = new TextEncoder().encode(JSON.stringify(Object.fromEntries(given)));
  return { "x-shunter-job-secrets": btoa(String.fromCharCode(...bytes)) };
}

export const check = (text: string, signal?: AbortSignal): Promise<Report> =>
  call("POST", route("check"), { body: { text }, signal });

/** Submits a job file, and opens the new job. */
export async function submit(parent: string, text: string, form: FormData): Promise<void> {
  const { request, messages } = await check(text);
  if (!request) throw new Error(messages.find(({ severity }) => severity === "error")?.text);
  const options = { body: request.job, headers: credentialsIn(form) };
  const job = await call<{ name: string }>("POST", `/v1/${parent}/${request.collection}`, options);
  go(href(["jobs", lastPart(job.name)]));
}
