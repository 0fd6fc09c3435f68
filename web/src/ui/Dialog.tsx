import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../api";

interface Props {
  title: string;
  onClose: () => void;
  /** The label of the button that calls `act`. Without one the dialog only informs. */
  verb?: string;
  dangerous?: boolean;
  /** The dialog stays open, with the reason, if it fails. */
  act?: (form: FormData) => Promise<unknown>;
  children: ComponentChildren;
}

export function Dialog(props: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState("");
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const submit = async (form: HTMLFormElement) => {
    setBusy(true);
    try {
      await props.act?.(new FormData(form));
      dialog.current?.close();
    } catch (error) {
      setFailure(messageOf(error));
    }
    setBusy(false);
  };
  return (
    <dialog ref={dialog} aria-label={props.title} onClose={props.onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          submit(event.currentTarget);
        }}
      >
        <h2>{props.title}</h2>
        {props.children}
        {failure && (
          <p class="notice bad" role="alert">
            {failure}
          </p>
        )}
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            {props.verb ? "Go back" : "Close"}
          </button>
          {props.verb && (
            <button type="submit" class={props.dangerous ? "danger" : "primary"} disabled={busy}>
              {props.verb}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
