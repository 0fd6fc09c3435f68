import "./files.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { download, withQuery } from "../../api";
import { bytes } from "../../format";
import { usePoll } from "../../hooks";
import { changed, href, queryValue } from "../../router";
import { SearchBox } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";
import { Ago, Empty, Loaded, toastError } from "../../ui/feedback";
import { Icon } from "../../ui/Icon";
import { type Column, Table } from "../../ui/Table";
import { contentOf, objectsOf, upload } from "./storage";
import { Uploader } from "./Uploader";

const PAGE = 200;

interface Listing {
  prefixes?: string[];
  items?: { name: string; size: string; updated: string }[];
  nextPageToken?: string;
}

/** A folder has only a name. */
interface Entry {
  name: string;
  size?: number;
  updated?: number;
}

interface Props {
  bucket: string;
  /** The folder that this view never leaves, and the one below it that is shown. */
  root: string[];
  path: string[];
  /** The address of the root. */
  base: string[];
}

function entriesOf({ prefixes = [], items = [] }: Listing, prefix: string): Entry[] {
  const folders = prefixes.map((name) => ({ name: name.slice(prefix.length, -1) }));
  const files = items.map(({ name, size, updated }) => ({
    name: name.slice(prefix.length),
    size: Number(size),
    updated: Date.parse(updated),
  }));
  return [...folders, ...files].filter(({ name }) => name !== "");
}

function columnsOf({ bucket, path, base }: Props, prefix: string): Column<Entry>[] {
  const save = (name: string) => download(contentOf(bucket, prefix + name), name).catch(toastError);
  const show = ({ name, size }: Entry) =>
    size === undefined ? (
      <a class="title entry" href={href([...base, ...path, name])}>
        <Icon name="folder" />
        {name}
      </a>
    ) : (
      <button type="button" class="title entry" title="Download" onClick={() => save(name)}>
        <Icon name="file" />
        {name}
      </button>
    );
  return [
    { key: "name", title: "Name", class: "wide", show },
    {
      key: "size",
      title: "Size",
      class: "number",
      show: ({ size }) => size !== undefined && bytes(size),
    },
    {
      key: "updated",
      title: "Changed",
      class: "muted",
      show: ({ updated }) => updated && <Ago time={updated} />,
    },
  ];
}

export function Files(props: Props): JSX.Element {
  const { bucket, root, path, base } = props;
  const prefix = [...root, ...path].map((part) => `${part}/`).join("");
  const search = queryValue("search");
  // A page token holds only for the search that gave it.
  const pageToken = queryValue("offset");
  const query = {
    prefix: prefix + search,
    delimiter: "/",
    maxResults: PAGE,
    pageToken,
    fields: "prefixes,nextPageToken,items(name,size,updated)",
  };
  const polled = usePoll<Listing>(withQuery(objectsOf(bucket), query), 3000);
  const [making, setMaking] = useState(false);
  const make = async (form: FormData) => {
    const name = `${prefix}${String(form.get("name")).trim().replace(/\/+$/, "")}/`;
    await upload({ bucket, name, content: new Blob(), replaces: true });
    polled.refresh();
  };
  return (
    <>
      <div class="toolbar">
        <nav class="path" aria-label="Folders">
          <a href={href(base)}>gs://{[bucket, ...root].join("/")}</a>
          {path.map((part, depth) => {
            const address = href([...base, ...path.slice(0, depth + 1)]);
            return (
              <a key={address} href={address}>
                {part}
              </a>
            );
          })}
        </nav>
        <div class="actions">
          <SearchBox label="Names that begin with" />
          <button type="button" onClick={() => setMaking(true)}>
            <Icon name="plus" />
            New folder
          </button>
          <Uploader bucket={bucket} prefix={prefix} onChange={polled.refresh} />
        </div>
      </div>
      <Loaded polled={polled}>
        {(listing) => {
          const rows = entriesOf(listing, prefix);
          if (rows.length === 0 && !listing.nextPageToken)
            return (
              <Empty title={search ? "No name begins with that" : "Nothing here yet"}>
                {!search && "Drop files on this page to upload them."}
              </Empty>
            );
          return (
            <>
              <Table
                label="Files"
                columns={columnsOf(props, prefix)}
                rows={rows}
                keyOf={({ name }) => name}
              />
              <nav class="pager" aria-label="Pages">
                {pageToken && <a href={changed({ offset: "" })}>First page</a>}
                {listing.nextPageToken && (
                  <a href={changed({ offset: listing.nextPageToken })}>Next page</a>
                )}
              </nav>
            </>
          );
        }}
      </Loaded>
      {making && (
        <Dialog
          title="New folder"
          verb="Make the folder"
          act={make}
          onClose={() => setMaking(false)}
        >
          <input name="name" aria-label="Name" required autocomplete="off" />
        </Dialog>
      )}
    </>
  );
}
