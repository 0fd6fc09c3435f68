import "uplot/dist/uPlot.min.css";
import "@xterm/xterm/css/xterm.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/views.css";
import { type JSX, render } from "preact";
import { useErrorBoundary, useState } from "preact/hooks";
import { messageOf, TOKEN_CHANGED, token } from "./api";
import { type Caller, CallerContext } from "./caller";
import { useWatch, useWindowEvent } from "./hooks";
import { href, usePath } from "./router";
import { startTheme } from "./theme";
import { Empty, Toasts, toast } from "./ui/feedback";
import { TopBar } from "./ui/TopBar";
import { Compare } from "./views/compare/Compare";
import { ExperimentView } from "./views/experiments/Experiment";
import { Experiments } from "./views/experiments/Experiments";
import { Buckets } from "./views/files/Buckets";
import { Uploads } from "./views/files/Uploads";
import { JobView } from "./views/jobs/Job";
import { Jobs } from "./views/jobs/Jobs";
import { ModelView } from "./views/models/Model";
import { Models } from "./views/models/Models";
import { RunView } from "./views/pipelines/Run";
import { Runs } from "./views/pipelines/Runs";
import { ScheduleView } from "./views/pipelines/Schedule";
import { Schedules } from "./views/pipelines/Schedules";
import { redeemTicket, SignIn } from "./views/SignIn";
import { Machines } from "./views/team/Machines";
import { Queue } from "./views/team/Queue";

function View({ path }: { path: string[] }): JSX.Element {
  const [section = "jobs", first, ...rest] = path;
  const [fault] = useErrorBoundary();
  if (fault) return <Empty title="This view could not be shown">{messageOf(fault)}</Empty>;
  if (section === "jobs") return first ? <JobView id={first} path={rest} /> : <Jobs />;
  if (section === "compare") return <Compare />;
  const place = path.slice(1, 4);
  const key = place.join("/");
  if (section === "pipelines")
    return first ? <RunView key={key} place={place} tab={path[4]} /> : <Runs />;
  if (section === "schedules")
    return first ? <ScheduleView key={key} place={place} /> : <Schedules />;
  if (section === "models") return first ? <ModelView key={key} place={place} /> : <Models />;
  if (section === "queue") return <Queue />;
  if (section === "machines") return <Machines />;
  if (section === "buckets") return <Buckets bucket={first} path={rest} />;
  if (section === "experiments")
    return first ? <ExperimentView project={first} path={rest} /> : <Experiments />;
  return (
    <Empty title="There is no such page">
      <a href={href(["jobs"])}>Go to the jobs</a>
    </Empty>
  );
}

function Console(): JSX.Element {
  const path = usePath();
  const caller = useWatch<Caller>("/shunter/v1/caller", 0).data;
  return (
    <CallerContext.Provider value={caller}>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <TopBar section={path[0] ?? "jobs"} />
      <main id="main" tabIndex={-1}>
        <View key={path.slice(0, 2).join("/")} path={path} />
      </main>
      <Uploads />
      <Toasts />
    </CallerContext.Provider>
  );
}

function App(props: { refusal: string }): JSX.Element {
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
  // Nothing that one member was shown or offered stays for the next.
  return <Console key={bearer} />;
}

startTheme();
render(<App refusal={await redeemTicket()} />, document.body);
