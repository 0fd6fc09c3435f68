import "./files.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { bytes, count } from "../../format";
import { useWindowEvent } from "../../hooks";
import { go, href, queryValue } from "../../router";
import { isoTime } from "../../ui/columns";
import { SearchBox } from "../../ui/controls";
import { Ago, Empty, Loaded } from "../../ui/feedback";
import { Icon } from "../../ui/Icon";
import { type Column, Table } from "../../ui/Table";
import { FileView } from "./FileView";
import { DeleteButton, NewFolder, save, UploadButton } from "./FolderActions";
import { type Entry, useListing } from "./listing";
import { UPLOADED } from "./uploadQueue";

// In an address it stands for the empty part of `a//b`. No object can have this name.
const NO_NAME = ".shunter-empty";

interface Props {
  bucket: string;
  /** The folder that this view never leaves, and the one below it that is shown. */
  root: string[];
  path: string[];
  /** The address of the root. */
  base: string[];
}

const isFolder = ({ name }: Entry): boolean => name.endsWith("/");

const labelOf = (part: string): string => (part === NO_NAME ? "(no name)" : part);

const prefixOf = ({ root, path }: Props): string =>
  [...root, ...path].map((part) => (part === NO_NAME ? "/" : `${part}/`)).join("");

function Trail({ bucket, root, path, base, file }: Props & { file?: string }): JSX.Element {
  return (
    <nav class="path" aria-label="Folders">
      <a href={href(base)}>gs://{[bucket, ...root].join("/")}</a>
      {path.map((part, depth) => {
        const address = href([...base, ...path.slice(0, depth + 1)]);
        return (
          <a key={address} href={address}>
            {labelOf(part)}
          </a>
        );
      })}
      {file && <b>{file}</b>}
    </nav>
  );
}

function columnsOf(props: Props): Column<Entry>[] {
  const here = [...props.base, ...props.path];
  const show = (entry: Entry) => {
    const parts = entry.name
      .split("/")
      .slice(0, -1)
      .map((part) => part || NO_NAME);
    const address = isFolder(entry) ? href([...here, ...parts]) : href(here, { file: entry.name });
    return (
      <a class="title entry" href={address}>
        <Icon name={isFolder(entry) ? "folder" : "file"} />
        {isFolder(entry) ? parts.map(labelOf).join("/") : entry.name}
      </a>
    );
  };
  const group = (entry: Entry) => Number(!isFolder(entry));
  return [
    { key: "name", title: "Name", class: "wide", group, value: ({ name }) => name, show },
    {
      key: "size",
      title: "Size",
      class: "number",
      descending: true,
      group,
      value: ({ size }) => size,
      show: ({ size }) => size !== undefined && bytes(size),
    },
    {
      key: "updated",
      title: "Changed",
      class: "muted",
      descending: true,
      group,
      value: ({ updated }) => updated,
      exported: ({ updated }) => isoTime(updated),
      show: ({ updated }) => updated !== undefined && <Ago time={updated} />,
    },
    {
      key: "save",
      title: <span class="hidden">Download</span>,
      class: "narrow tools",
      show: ({ name }) => (
        <button
          type="button"
          class="quiet"
          title={`Download ${name}`}
          onClick={() => save(props.bucket, prefixOf(props) + name)}
        >
          <Icon name="download" />
        </button>
      ),
    },
  ];
}

function Folder(props: Props): JSX.Element {
  const { bucket } = props;
  const prefix = prefixOf(props);
  const search = queryValue("search");
  const watched = useListing(bucket, prefix, search);
  useWindowEvent(UPLOADED, watched.refresh);
  const [ticked, setTicked] = useState<string[]>([]);
  // What a search has hidden is not deleted.
  const listed = new Set(watched.data?.entries.map(({ name }) => name));
  const chosen = ticked.filter((name) => listed.has(name));
  const onDeleted = () => {
    setTicked([]);
    watched.refresh();
  };
  return (
    <>
      <div class="toolbar">
        <Trail {...props} />
        <div class="actions">
          <SearchBox label="Names that begin with" />
          <DeleteButton
            bucket={bucket}
            names={chosen.map((name) => prefix + name)}
            onDone={onDeleted}
          />
          <button type="button" disabled={listed.size === 0} onClick={() => save(bucket, prefix)}>
            <Icon name="download" />
            Download folder
          </button>
          <NewFolder bucket={bucket} prefix={prefix} onDone={watched.refresh} />
          <UploadButton bucket={bucket} prefix={prefix} />
        </div>
      </div>
      <Loaded watched={watched}>
        {({ entries, rest }) => {
          if (rest === "coming") return <p class="loading">Loading…</p>;
          if (entries.length === 0) {
            return (
              <Empty title={search ? "No name begins with that" : "Nothing here yet"}>
                {!search && "Drop files on this page to upload them."}
              </Empty>
            );
          }
          return (
            <>
              {rest === "left out" && (
                <p class="notice">
                  Only the first {count(entries.length)} names are listed and sorted. To find
                  another, type how it begins.
                </p>
              )}
              <Table
                label="Files"
                columns={columnsOf(props)}
                rows={entries}
                keyOf={({ name }) => name}
                order="name"
                pageSize={100}
                selection={{
                  keys: chosen,
                  onChange: setTicked,
                  labelOf: ({ name }) => `Tick ${name}`,
                }}
              />
            </>
          );
        }}
      </Loaded>
    </>
  );
}

export function Files(props: Props): JSX.Element {
  const file = queryValue("file");
  if (!file) return <Folder {...props} />;
  return (
    <FileView
      key={file}
      bucket={props.bucket}
      name={prefixOf(props) + file}
      trail={<Trail {...props} file={file} />}
      onDeleted={() => go(href([...props.base, ...props.path]), { replace: true })}
    />
  );
}
