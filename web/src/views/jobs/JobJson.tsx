import type { ComponentChildren, JSX } from "preact";
import { download } from "../../api";
import { useWatch } from "../../hooks";
import type { Job } from "../../types";
import { Loaded, toastError } from "../../ui/feedback";
import { Icon } from "../../ui/Icon";
import { Card } from "../../ui/layout";

const MOST_COLOURED = 200_000;
// A string, and the colon after it if it is a key.
const STRING = /("(?:[^"\\]|\\.)*")(:?)/;

function coloured(text: string): ComponentChildren {
  if (text.length > MOST_COLOURED) return text;
  const parts = text.split(STRING);
  return parts.map((part, i) =>
    i % 3 === 1 ? <span class={parts[i + 1] ? "key" : "text"}>{part}</span> : part,
  );
}

export function JobJson({ job }: { job: Job }): JSX.Element {
  // A query that the service ignores, so that a new state is a new request.
  const watched = useWatch<object>(`/v1/${job.name}?$state=${job.state}`, 0);
  const save = () => download(`/v1/${job.name}`, `${job.id}.json`).catch(toastError);
  const button = (
    <button type="button" onClick={save}>
      <Icon name="download" />
      Download
    </button>
  );
  return (
    <Card title="As the API gives it" aside={button}>
      <Loaded watched={watched}>
        {(data) => <pre class="json">{coloured(JSON.stringify(data, null, 2))}</pre>}
      </Loaded>
    </Card>
  );
}
