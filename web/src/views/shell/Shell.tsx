import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../api";
import { go, href } from "../../router";
import type { Job } from "../../types";
import { Empty } from "../../ui/feedback";

const HINT = "Leaving this tab ends the shell. Ctrl+Shift+. gives the keys back to the page.";
const DELAYED =
  "What you typed has not arrived yet. It is sent, in order, once the service answers.";

function Terminal({ job, replica }: { job: string; replica: string }): JSX.Element {
  const screen = useRef<HTMLDivElement>(null);
  const [end, setEnd] = useState("");
  const [delayed, setDelayed] = useState(false);
  const [round, setRound] = useState(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new round is a new shell.
  useEffect(() => {
    const controller = new AbortController();
    const element = screen.current;
    setEnd("");
    setDelayed(false);
    // The emulator is most of the console's weight, so it is loaded only here.
    import("./terminal")
      .then(
        ({ runShell }) => element && runShell(element, job, replica, controller.signal, setDelayed),
      )
      .then((status) => `The shell exited with status ${status}.`, messageOf)
      .then((reason) => controller.signal.aborted || setEnd(reason));
    return () => controller.abort();
  }, [job, replica, round]);
  return (
    <div class="log shell">
      <div ref={screen} class="screen" />
      <footer>
        <span role="status">{end || (delayed ? DELAYED : HINT)}</span>
        {end && (
          <button type="button" onClick={() => setRound(round + 1)}>
            New shell
          </button>
        )}
      </footer>
    </div>
  );
}

export function Shell({ job, replica }: { job: Job; replica: string | undefined }): JSX.Element {
  const names = job.replicaNames.filter(
    (name) => !job.replicas.some((one) => one.name === name && one.reducer),
  );
  const chosen = replica ?? names[0] ?? "";
  // What a shell showed stays when its job ends.
  const hasRun = useRef(false);
  hasRun.current ||= job.state === "RUNNING";
  if (!hasRun.current) {
    return <Empty title="The job is not running">Only a running replica has a shell.</Empty>;
  }
  return (
    <>
      <div class="toolbar">
        <select
          aria-label="Replica"
          value={chosen}
          onChange={(event) => go(href(["jobs", job.id, "shell", event.currentTarget.value]))}
        >
          {names.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <span class="actions muted">
          In a terminal:{" "}
          <code>
            shunter jobs shell {job.id} {names.includes(chosen) && chosen}
          </code>
        </span>
      </div>
      <Terminal job={job.name} replica={chosen} />
    </>
  );
}
