import { ask, errorIn, sleep } from "../../api";

const LARGEST_WRITE = 32_768;
const RETRY_PAUSE = 300;

/**
 * What is typed into one shell. Each part arrives once and in order, or nothing after it does: a
 * command that had lost some of its keys would be another command.
 */
export class ShellInput {
  /** Rejects if the service refuses a part. Nothing more is sent then. */
  readonly refusal: Promise<never>;

  private refuse: (error: Error) => void = () => {};
  private typed = "";
  private size: object | undefined;
  private sending = false;
  private serial = 0;

  constructor(
    private readonly path: string,
    private readonly signal: AbortSignal,
    private readonly onDelay: (delayed: boolean) => void,
  ) {
    this.refusal = new Promise((_, reject) => {
      this.refuse = reject;
    });
  }

  /** `binary` has a character for each byte. */
  type(binary: string): void {
    this.typed += binary;
    this.sendAll();
  }

  resize(rows: number, columns: number): void {
    this.size = { rows, columns };
    this.sendAll();
  }

  private takeNext(): object | undefined {
    const { size, typed } = this;
    this.size = undefined;
    if (size || !typed) return size;
    this.typed = typed.slice(LARGEST_WRITE);
    return { data: btoa(typed.slice(0, LARGEST_WRITE)) };
  }

  private async sendAll(): Promise<void> {
    if (this.sending) return;
    this.sending = true;
    for (let part = this.takeNext(); part; part = this.takeNext()) {
      if (!(await this.deliver({ ...part, serial: ++this.serial }))) return;
    }
    this.sending = false;
  }

  /** The service knows a part that it already has by its serial. */
  private async deliver(body: object): Promise<boolean> {
    const { signal } = this;
    while (!signal.aborted) {
      const { status, text } = await ask("POST", `${this.path}:write`, { body, signal });
      const mayPass = status === 0 || status === 429 || status >= 500;
      if (!signal.aborted) this.onDelay(mayPass);
      if (status === 200) return true;
      if (!mayPass) {
        this.refuse(errorIn(status, text));
        break;
      }
      await sleep(RETRY_PAUSE);
    }
    return false;
  }
}
