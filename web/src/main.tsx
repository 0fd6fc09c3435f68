import "uplot/dist/uPlot.min.css";
import "@xterm/xterm/css/xterm.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/views.css";
import { type JSX, render } from "preact";
import { useErrorBoundary, useState } from "preact/hooks";
import { messageOf, signOut, TOKEN_CHANGED, token } from "./api";
import { useWindowEvent } from "./hooks";
import { href, usePath } from "./router";
import { startTheme, toggleTheme, useTheme } from "./theme";
import { Empty, Toasts, toast } from "./ui/feedback";
import { Icon } from "./ui/Icon";
import { Shortcuts } from "./ui/Shortcuts";
import { Compare } from "./views/compare/Compare";
import { ExperimentView } from "./views/experiments/Experiment";
import { Experiments } from "./views/experiments/Experiments";
import { Buckets } from "./views/files/Buckets";
import { Uploads } from "./views/files/Uploads";
import { JobView } from "./views/Job";
import { Jobs } from "./views/Jobs";
import { redeemTicket, SignIn } from "./views/SignIn";

const SECTIONS = { jobs: "Jobs", experiments: "Experiments", buckets: "Buckets" };

function View({ path }: { path: string[] }): JSX.Element {
  const [section = "jobs", first, ...rest] = path;
  const [fault] = useErrorBoundary();
  if (fault) return <Empty title="This view could not be shown">{messageOf(fault)}</Empty>;
  if (section === "jobs") return first ? <JobView id={first} path={rest} /> : <Jobs />;
  if (section === "compare") return <Compare />;
  if (section === "buckets") return <Buckets bucket={first} path={rest} />;
  if (section === "experiments")
    return first ? <ExperimentView project={first} path={rest} /> : <Experiments />;
  return (
    <Empty title="There is no such page">
      <a href={href(["jobs"])}>Go to the jobs</a>
    </Empty>
  );
}

function App(props: { refusal: string }): JSX.Element {
  const path = usePath();
  const theme = useTheme();
  const [bearer, setBearer] = useState(token);
  const [refusal, setRefusal] = useState(props.refusal);
  useWindowEvent(TOKEN_CHANGED, () => setBearer(token()));
  // Another tab may sign in or out for this one.
  useWindowEvent("storage", () => setBearer(token()));
  // A link that differs from the address only in its ticket loads no new page.
  useWindowEvent("hashchange", async () => {
    const reason = await redeemTicket();
    if (reason && token()) toast(reason, true);
    else setRefusal(reason);
  });
  if (!bearer) return <SignIn refusal={refusal} onRefusal={setRefusal} />;
  const other = theme === "dark" ? "light" : "dark";
  return (
    <>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <header class="top">
        <a class="brand" href={href(["jobs"])}>
          <img src="/console/assets/icon.svg" alt="" width="24" height="24" />
          shunter
        </a>
        <nav aria-label="Sections">
          {Object.entries(SECTIONS).map(([section, label]) => (
            <a
              key={section}
              href={href([section])}
              aria-current={section === (path[0] ?? "jobs") ? "page" : undefined}
            >
              {label}
            </a>
          ))}
        </nav>
        <Shortcuts />
        <button type="button" class="quiet" title={`Use the ${other} theme`} onClick={toggleTheme}>
          <Icon name={other} />
        </button>
        <button type="button" class="quiet" title="Sign out" onClick={signOut}>
          <Icon name="leave" />
        </button>
      </header>
      <main id="main" tabIndex={-1}>
        <View key={path.slice(0, 2).join("/")} path={path} />
      </main>
      <Uploads key={bearer} />
      <Toasts />
    </>
  );
}

startTheme();
render(<App refusal={await redeemTicket()} />, document.body);
