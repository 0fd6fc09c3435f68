import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { Dialog } from "./Dialog";

/** A button that asks before it acts. */
export function Confirm(props: {
  label: string;
  question: string;
  verb: string;
  dangerous?: boolean;
  act: () => Promise<unknown>;
  children: ComponentChildren;
}): JSX.Element {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setAsking(true)}>
        {props.label}
      </button>
      {asking && (
        <Dialog
          title={props.question}
          verb={props.verb}
          dangerous={props.dangerous}
          act={props.act}
          onClose={() => setAsking(false)}
        >
          <p>{props.children}</p>
        </Dialog>
      )}
    </>
  );
}
