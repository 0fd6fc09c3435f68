import { naturally } from "../../text";

// Takes jobs apart into named values, so that they can be laid side by side.

type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
export type JobJson = Record<string, Json>;
type Values = Map<string, string>;

export const SECTIONS = ["Arguments", "Environment", "Code", "Packages", "Settings"] as const;
export type Section = (typeof SECTIONS)[number];

/** A section that was not recorded is missing. */
export type Profile = Partial<Record<Section, Values>>;

// What a job did, and what names it, differ for any two.
const OUTCOMES = /^(name|displayName|state|error|\w+Time|trials|nasJobOutput|webAccessUris)$/;
const OF_CODE = /(^|\.)(imageUri|executorImageUri|pythonModule|packageUris\[\d+\])$|^labels\.git_/;
const SPECS = /^(jobSpec|trialJobSpec)\./;
const FLAG = /^--?[^\d.\s-]/;

function put(values: Values, name: string, value: string): void {
  let free = name;
  for (let serial = 2; values.has(free); serial++) free = `${name} (${serial})`;
  values.set(free, value);
}

/** `--lr 0.1` and `--lr=0.1` are the same, and `lr=0.1` has a name too. Other words have numbers. */
export function argumentsOf(words: string[]): Values {
  const values: Values = new Map();
  const isPair = (word: string) => /^[^\s=]+=/.test(word);
  let place = 0;
  for (let i = 0; i < words.length; i++) {
    const word = words[i] ?? "";
    const next = words[i + 1];
    const split = word.indexOf("=");
    if (isPair(word)) put(values, word.slice(0, split), word.slice(split + 1));
    else if (!FLAG.test(word)) put(values, `word ${++place}`, word);
    else if (next === undefined || FLAG.test(next)) put(values, word, "(given)");
    else put(values, word, words[++i] ?? "");
  }
  return values;
}

/** From a requirements file, whose first line may be `# Python VERSION`. */
export function packagesOf(requirements: string): Values {
  const values: Values = new Map();
  for (const line of requirements.split("\n")) {
    const [, name, version = ""] =
      /^# (Python) (.*)/.exec(line) ?? /^([^#=]+)==(.*)/.exec(line) ?? [];
    if (name) values.set(name, version);
  }
  return values;
}

const isObject = (value: Json | undefined): value is JobJson =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const listIn = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

export function profileOf(job: JobJson, requirements: string): Profile {
  const [args, environment, code, settings] = [new Map(), new Map(), new Map(), new Map()];
  const addProgram = (program: JobJson, path: string) => {
    // Most jobs have one pool, which then needs no name.
    const pool = /workerPoolSpecs\[([1-9]\d*)\]/.exec(path)?.[1];
    const prefix = pool ? `pool ${pool}: ` : "";
    const words = [...listIn(program.command), ...listIn(program.args)].map(String);
    for (const [name, value] of argumentsOf(words)) put(args, prefix + name, value);
    for (const { name, value } of listIn(program.env).filter(isObject))
      put(environment, `${prefix}${name}`, String(value ?? ""));
    const { command: _command, args: _args, env: _env, ...rest } = program;
    for (const [key, value] of Object.entries(rest)) add(value, prefix + key);
  };
  const add = (value: Json, path: string): void => {
    if (Array.isArray(value)) {
      for (const [i, item] of value.entries()) add(item, `${path}[${i}]`);
    } else if (!isObject(value)) {
      const name = path.replace(SPECS, "");
      const isOfCode = OF_CODE.test(name.replace(/^pool \d+: /, ""));
      put(isOfCode ? code : settings, isOfCode ? name.replace("labels.", "") : name, String(value));
    } else if (/\.(containerSpec|pythonPackageSpec)$/.test(path)) {
      addProgram(value, path);
    } else {
      // Some settings, such as a stopping rule, are only present.
      if (Object.keys(value).length === 0) add("{}", path);
      for (const [key, inner] of Object.entries(value)) add(inner, `${path}.${key}`);
    }
  };
  for (const [key, value] of Object.entries(job)) if (!OUTCOMES.test(key)) add(value, key);
  const profile: Profile = {
    Arguments: args,
    Environment: environment,
    Code: code,
    Settings: settings,
  };
  return requirements ? { ...profile, Packages: packagesOf(requirements) } : profile;
}

export interface Difference {
  name: string;
  /** For each job. */
  values: (string | undefined)[];
  /** Among the jobs that have recorded the section. */
  differs: boolean;
}

export function differencesOf(profiles: Profile[], section: Section): Difference[] {
  const recorded = profiles.flatMap((profile) => profile[section] ?? []);
  const names = [...new Set(recorded.flatMap((values) => [...values.keys()]))];
  return (section === "Arguments" ? names : names.sort(naturally)).map((name) => ({
    name,
    values: profiles.map((profile) => profile[section]?.get(name)),
    differs: new Set(recorded.map((values) => values.get(name))).size > 1,
  }));
}

/** A text's start and end that all the texts share, and the part between them. */
export function partsOf(text: string, texts: string[]): [string, string, string] {
  const shared = (at: (one: string, i: number) => string | undefined, most: number) => {
    let length = 0;
    while (length < most && texts.every((one) => at(one, length) === at(text, length))) length++;
    return length;
  };
  const shortest = Math.min(...texts.map((one) => one.length));
  // The part is made of whole words and numbers.
  const isInWord = (i: number) => /[\w.\ud800-\udfff]/.test(text[i] ?? "");
  let start = shared((one, i) => one[i], shortest);
  let end = text.length - shared((one, i) => one[one.length - 1 - i], shortest - start);
  while (isInWord(start - 1)) start--;
  while (isInWord(end)) end++;
  return [text.slice(0, start), text.slice(start, end), text.slice(end)];
}
