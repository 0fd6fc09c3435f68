import type { JSX } from "preact";
import { call, withQuery } from "../../api";
import { useTitle, useWatch } from "../../hooks";
import { nameAt, partsOf, timeOf } from "../../resources";
import { go, href } from "../../router";
import { Ago, Loaded, toastError } from "../../ui/feedback";
import { Heading } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { Uri } from "../../ui/Uri";
import { Maker, makerOf } from "./Maker";
import { LARGEST_PAGE, type Model, type ModelList } from "./modelFacts";

/** The registry keeps a copy of each version's files, since their source may change. */
async function openFiles({ name, versionId }: Model): Promise<void> {
  const path = `/shunter/v1/${name.split("@")[0]}@${versionId}:files`;
  const { uri } = await call<{ uri?: string }>("GET", path);
  if (!uri) throw new Error("The version has no files.");
  go(href(["buckets", ...partsOf(uri)]));
}

const COLUMNS: Column<Model>[] = [
  {
    key: "version",
    title: "Version",
    descending: true,
    value: (version) => version.versionId,
    show: (version) => (
      <>
        <span class="title">{version.versionId}</span>
        {version.versionAliases?.map((alias) => (
          <span key={alias} class={alias === "default" ? "best" : "tag"}>
            {alias}
          </span>
        ))}
      </>
    ),
  },
  {
    key: "maker",
    title: "Made by",
    exported: makerOf,
    show: (version) => <Maker model={version} />,
  },
  {
    key: "copy",
    title: <span class="hidden">Files</span>,
    show: (version) => (
      <button type="button" onClick={() => openFiles(version).catch(toastError)}>
        Files
      </button>
    ),
  },
  {
    key: "source",
    title: "Uploaded from",
    class: "wide",
    show: ({ artifactUri }) => artifactUri && <Uri uri={artifactUri} />,
  },
  {
    key: "image",
    title: "Serving image",
    class: "cut",
    show: (version) => version.containerSpec?.imageUri,
  },
  {
    key: "about",
    title: "Description",
    class: "cut",
    show: (version) => version.versionDescription,
  },
  {
    key: "created",
    title: "Created",
    class: "muted",
    value: (version) => version.versionCreateTime,
    show: (version) => <Ago time={timeOf(version.versionCreateTime)} />,
  },
];

/** `place` is the model's project, region and id. */
export function ModelView({ place }: { place: string[] }): JSX.Element {
  const path = withQuery(`/v1/${nameAt("models", place)}:listVersions`, { pageSize: LARGEST_PAGE });
  const watched = useWatch<ModelList>(path, 10_000);
  const model = watched.data?.models?.find((version) =>
    version.versionAliases?.includes("default"),
  );
  const title = model?.displayName ?? place[2] ?? "";
  useTitle(title);
  return (
    <Loaded watched={watched}>
      {({ models: versions = [], nextPageToken }) => (
        <>
          <Heading title={title} trail={[["Models", href(["models"])]]} />
          {model?.description && <p class="muted">{model.description}</p>}
          <Table
            label="Versions"
            columns={COLUMNS}
            rows={versions}
            keyOf={(version) => version.versionId ?? ""}
            order="-version"
            pageSize={50}
          >
            {nextPageToken && `Only ${versions.length} versions are shown.`}
          </Table>
        </>
      )}
    </Loaded>
  );
}
