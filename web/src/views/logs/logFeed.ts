import { ApiError, call, type Query, route, sleep, whenVisible } from "../../api";
import type { LogCursor, LogLine, LogPage } from "../../types";

// The page holds a window on the log, so a log of any length costs the browser the same.
const MOST_LINES = 2400;
const SMALL_BLOCK = 100;
// A job that prints faster than anyone reads is followed by jumps to its end.
const MOST_PAGES_BEHIND = 4;

export interface Block {
  id: number;
  lines: LogLine[];
  start: LogCursor;
  end: LogCursor;
}

export class LogFeed {
  blocks: Block[] = [];
  /** The view stays at the end. */
  following = true;
  hasEarlier = false;
  hasLater = false;
  searching = true;
  /** The window is full and the reader is not at its end, so nothing new is read. */
  paused = false;
  ended = false;
  error: ApiError | undefined;

  private nextId = 0;
  private reading = new AbortController();
  private readingEarlier = false;

  constructor(
    private readonly filter: Query,
    private readonly onChange: () => void,
  ) {}

  get lineCount(): number {
    return this.blocks.reduce((sum, block) => sum + block.lines.length, 0);
  }

  close(): void {
    this.reading.abort();
  }

  async open(atEnd: boolean): Promise<void> {
    const signal = this.restart();
    this.following = atEnd;
    const page = await this.read(atEnd ? { fromEnd: true, backward: true } : {}, signal);
    if (!page) return;
    this.blocks = [{ ...page, id: this.nextId++ }];
    this.hasEarlier = atEnd && page.more;
    this.hasLater = !atEnd && page.more;
    this.searching = page.more && page.lines.length < SMALL_BLOCK;
    this.onChange();
    if (atEnd && this.searching) this.earlier();
    this.follow(signal);
  }

  /** Reads back until it has found some lines, or the start. */
  async earlier(): Promise<void> {
    if (this.readingEarlier || !this.hasEarlier) return;
    this.readingEarlier = true;
    const { signal } = this.reading;
    for (let found = 0; this.hasEarlier && found < SMALL_BLOCK; ) {
      const first = this.blocks[0];
      const page = first && (await this.read({ cursor: first.start, backward: true }, signal));
      if (signal.aborted) return;
      if (!page || first !== this.blocks[0]) break;
      found += page.lines.length;
      if (page.lines.length === 0) first.start = page.start;
      else this.blocks.unshift({ ...page, id: this.nextId++ });
      this.hasEarlier = page.more;
      this.searching = page.more && found < SMALL_BLOCK;
      this.onChange();
    }
    this.readingEarlier = false;
    if (this.following || this.lineCount <= MOST_LINES) return;
    while (this.lineCount > MOST_LINES) this.blocks.pop();
    this.restart();
    this.hasLater = this.paused = true;
    this.onChange();
  }

  /** Makes room for what comes after the window, and reads on. */
  later(): void {
    if (!this.paused) return;
    this.dropEarliest(MOST_LINES / 2);
    this.follow(this.restart());
  }

  private restart(): AbortSignal {
    this.reading.abort();
    this.reading = new AbortController();
    this.readingEarlier = this.paused = false;
    return this.reading.signal;
  }

  private async follow(signal: AbortSignal): Promise<void> {
    for (let behind = 0; !signal.aborted; await whenVisible()) {
      if (!this.following && this.lineCount >= MOST_LINES) {
        this.paused = true;
        this.onChange();
        return;
      }
      const page = await this.read({ cursor: this.blocks.at(-1)?.end, wait: true }, signal);
      if (!page) return;
      behind = page.more && page.lines.length > 0 ? behind + 1 : 0;
      if (this.following && behind > MOST_PAGES_BEHIND) return this.open(true);
      this.append(page);
      if (this.ended) return;
      if (!page.more) await sleep(30);
    }
  }

  private append(page: LogPage): void {
    const last = this.blocks.at(-1);
    if (last && (last.lines.length < SMALL_BLOCK || page.lines.length === 0)) {
      if (page.lines.length > 0) last.lines = [...last.lines, ...page.lines];
      last.end = page.end;
    } else {
      this.blocks.push({ ...page, id: this.nextId++ });
    }
    if (this.following) this.dropEarliest(MOST_LINES);
    this.hasLater = page.more;
    this.ended = page.ended && !page.more;
    if (!this.readingEarlier) this.searching = page.more && this.lineCount < SMALL_BLOCK;
    this.onChange();
  }

  private dropEarliest(keep: number): void {
    while (this.lineCount > keep && this.blocks.length > 1) {
      this.blocks.shift();
      this.hasEarlier = true;
    }
  }

  /** It sits out an outage. Nothing if it was aborted or refused. */
  private async read(place: object, signal: AbortSignal): Promise<LogPage | undefined> {
    while (!signal.aborted) {
      try {
        const body = { ...this.filter, ...place };
        const waits = "wait" in place;
        const page = await call<LogPage>("POST", route("logs"), { body, signal, waits });
        this.error = undefined;
        return signal.aborted ? undefined : page;
      } catch (error) {
        if (signal.aborted || !(error instanceof ApiError)) break;
        this.error = error;
        this.onChange();
        if (error.status !== 0) break;
        await sleep(500);
      }
    }
    return undefined;
  }
}
