import type { JSX } from "preact";
import { call, messageOf, setToken } from "../api";
import { useTitle } from "../hooks";

/** Signs in by the ticket in the address, if it has one. Returns why that failed, or "". */
export async function redeemTicket(): Promise<string> {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (!ticket) return "";
  history.replaceState(null, "", location.pathname + location.search);
  try {
    const options = { body: { ticket }, bearer: "" };
    setToken((await call<{ token: string }>("POST", "/console/sign-in", options)).token);
    return "";
  } catch (error) {
    return messageOf(error);
  }
}

interface Props {
  refusal: string;
  onRefusal: (reason: string) => void;
}

export function SignIn({ refusal, onRefusal }: Props): JSX.Element {
  useTitle("Sign in");
  const submit = async (form: HTMLFormElement) => {
    const bearer = String(new FormData(form).get("token")).trim();
    try {
      if (!/^[!-~]+$/.test(bearer)) throw new Error("That is not a token.");
      await call("GET", "/shunter/v1/caller", { bearer });
      onRefusal("");
      setToken(bearer);
    } catch (error) {
      onRefusal(messageOf(error));
    }
  };
  return (
    <main class="sign-in">
      <img src="/console/assets/icon.svg" alt="" width="44" height="44" />
      <h1>Sign in to shunter</h1>
      <p>Run this in a terminal, and open the link that it prints. This page then goes on.</p>
      <pre class="command">
        shunter console{location.protocol === "https:" ? " --target NAME" : ""}
      </pre>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          submit(event.currentTarget);
        }}
      >
        <input name="token" type="password" aria-label="Token" placeholder="Or paste a token" />
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
      {refusal && (
        <p class="notice bad" role="alert">
          {refusal}
        </p>
      )}
    </main>
  );
}
