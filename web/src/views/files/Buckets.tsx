import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call } from "../../api";
import { useTitle, useWatch } from "../../hooks";
import { go, href, queryValue } from "../../router";
import { SearchBox } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";
import { Empty, Loaded } from "../../ui/feedback";
import { Icon } from "../../ui/Icon";
import { Heading } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { Files } from "./Files";
import { BUCKETS } from "./storage";

interface Bucket {
  name: string;
}

const COLUMNS: Column<Bucket>[] = [
  {
    key: "name",
    title: "Bucket",
    class: "wide",
    value: ({ name }) => name,
    show: ({ name }) => (
      <a class="title entry" href={href(["buckets", name])}>
        <Icon name="bucket" />
        {name}
      </a>
    ),
  },
  {
    key: "mount",
    title: "In a replica",
    class: "muted",
    show: ({ name }) => <code>/gcs/{name}</code>,
  },
];

function BucketList(): JSX.Element {
  const watched = useWatch<{ items?: Bucket[] }>(BUCKETS, 3000);
  const [making, setMaking] = useState(false);
  const make = async (form: FormData) => {
    const name = String(form.get("name")).trim();
    await call("POST", BUCKETS, { body: { name } });
    go(href(["buckets", name]));
  };
  return (
    <>
      <Heading title="Buckets">
        <button type="button" class="primary" onClick={() => setMaking(true)}>
          <Icon name="plus" />
          New bucket
        </button>
      </Heading>
      <div class="toolbar">
        <SearchBox label="Search buckets" />
      </div>
      <Loaded watched={watched}>
        {({ items = [] }) => {
          const rows = items.filter(({ name }) =>
            name.includes(queryValue("search").toLowerCase()),
          );
          if (rows.length > 0)
            return (
              <Table
                label="Buckets"
                columns={COLUMNS}
                rows={rows}
                keyOf={({ name }) => name}
                order="name"
                pageSize={100}
              />
            );
          return (
            <Empty title={items.length > 0 ? "No bucket matches" : "No buckets yet"}>
              Every job sees every bucket, as <code>gs://NAME</code> and at <code>/gcs/NAME</code>.
            </Empty>
          );
        }}
      </Loaded>
      {making && (
        <Dialog
          title="New bucket"
          verb="Make the bucket"
          act={make}
          onClose={() => setMaking(false)}
        >
          <input name="name" aria-label="Name" placeholder="my-data" required autocomplete="off" />
          <p class="muted">Lower-case letters, digits, hyphens, underscores and dots.</p>
        </Dialog>
      )}
    </>
  );
}

export function Buckets({
  bucket,
  path,
}: {
  bucket: string | undefined;
  path: string[];
}): JSX.Element {
  useTitle(bucket ?? "Buckets");
  if (!bucket) return <BucketList />;
  return (
    <>
      <Heading title={bucket} trail={[["Buckets", href(["buckets"])]]} />
      <Files
        key={path.join("/")}
        bucket={bucket}
        root={[]}
        path={path}
        base={["buckets", bucket]}
      />
    </>
  );
}
