import type { JSX } from "preact";
import { useCaller } from "../../caller";
import { CREDENTIAL_FIELD } from "./copies";

/** As whom new work runs, and a field for each credential that it needs. It belongs in a form. */
export function Terms(props: { credentials: string[]; danger: string }): JSX.Element {
  const name = useCaller()?.name;
  return (
    <>
      {props.danger && <p class="notice bad">{props.danger}</p>}
      <p class="muted">
        {name
          ? `It runs as ${name}.`
          : "It runs as you, with the PATH and the credentials of the shell that signed this browser in."}
        {props.credentials.length > 0 &&
          " These were not stored with the job. Give them only if you trust its code:"}
      </p>
      {props.credentials.map((variable) => (
        <label key={variable} class="field">
          {variable}
          <input type="password" name={CREDENTIAL_FIELD + variable} autocomplete="off" required />
        </label>
      ))}
    </>
  );
}
