import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { messageOf } from "../../api";
import { bytes, count } from "../../format";
import { useWatch } from "../../hooks";
import { queryValue } from "../../router";
import { shortened } from "../../text";
import { Switch } from "../../ui/controls";
import { Ago, Empty, Loaded } from "../../ui/feedback";
import { Icon } from "../../ui/Icon";
import { type Column, Table } from "../../ui/Table";
import {
  contentIn,
  MOST_PICTURE_BYTES,
  MOST_TEXT_BYTES,
  mayBePicture,
  separatorOf,
} from "./content";
import { DeleteButton, save } from "./FolderActions";
import { factsOf, mediaOf, type Part, readPart } from "./storage";

const MOST_COLUMNS = 50;
const LONGEST_CELL = 60;
const BLOCK = /(?:[^\n]*\n){1,100}|[^\n]+/g;

interface Facts {
  size: string;
  updated: string;
}

function Sheet({ rows: [heading = [], ...body] }: { rows: string[][] }): JSX.Element {
  const width = body.reduce((most, row) => Math.max(most, row.length), heading.length);
  const rows = body.map((cells, i) => ({ number: i + 1, cells }));
  const columns = Array.from({ length: Math.min(width, MOST_COLUMNS) }, (_, i) => {
    const short = shortened(
      body.map((cells) => cells[i] ?? "").filter((text) => text.length > LONGEST_CELL),
      LONGEST_CELL,
    );
    return {
      key: `${i + 1}`,
      title: (heading[i] ?? "").slice(0, LONGEST_CELL),
      value: ({ cells }) => cells[i] || undefined,
      show: ({ cells }) => <span title={cells[i]}>{short(cells[i] ?? "")}</span>,
    } satisfies Column<(typeof rows)[number]>;
  });
  return (
    <Table
      label="Rows"
      columns={columns}
      rows={rows}
      keyOf={(row) => `${row.number}`}
      pageSize={width > 20 ? 20 : 50}
    >
      {width > MOST_COLUMNS && `The first ${MOST_COLUMNS} of ${count(width)} columns`}
    </Table>
  );
}

function Picture({ name, part, type }: { name: string; part: Part; type: string }): JSX.Element {
  const [address, setAddress] = useState<string | undefined>(undefined);
  const [isBroken, setBroken] = useState(false);
  useEffect(() => {
    const reader = new FileReader();
    reader.onload = () => {
      setAddress(String(reader.result));
      setBroken(false);
    };
    reader.readAsDataURL(new Blob([part.bytes], { type }));
    return () => reader.abort();
  }, [part, type]);
  if (isBroken) return <Empty title="This picture is damaged" />;
  return (
    <div class="card picture">
      {address && <img src={address} alt={name} onError={() => setBroken(true)} />}
    </div>
  );
}

function Shown({ name, part }: { name: string; part: Part }): JSX.Element {
  const [atEnd, asText] = [queryValue("end") !== "", queryValue("text") !== ""];
  const content = useMemo(
    () => contentIn(name, part.bytes, { isWhole: part.isWhole, atEnd, asText }),
    [name, part, atEnd, asText],
  );
  if (content.kind === "picture") return <Picture name={name} part={part} type={content.type} />;
  if (content.kind === "other") {
    return (
      <Empty title="This file cannot be shown">
        The console shows text, and pictures of up to {bytes(MOST_PICTURE_BYTES)}. Download it to
        open it.
      </Empty>
    );
  }
  if (part.bytes.length === 0) return <Empty title="This file is empty" />;
  const hasForm = separatorOf(name) !== undefined || /\.json$/i.test(name);
  return (
    <>
      {(hasForm || !content.isWhole) && (
        <div class="toolbar">
          {!content.isWhole && (
            <>
              <p class="notice">This is only the {atEnd ? "end" : "start"} of the file.</p>
              <Switch name="end">Show the end</Switch>
            </>
          )}
          {hasForm && <Switch name="text">As it is written</Switch>}
        </div>
      )}
      {content.kind === "table" ? (
        <Sheet rows={content.rows} />
      ) : (
        <pre class="card file-text">
          {content.text.match(BLOCK)?.map((block, i) => (
            <span key={i}>{block}</span>
          ))}
        </pre>
      )}
    </>
  );
}

/** It reads the file again whenever that has changed. */
function Body({
  bucket,
  name,
  facts,
}: {
  bucket: string;
  name: string;
  facts: Facts;
}): JSX.Element {
  const [state, setState] = useState<{ part?: Part; failure?: string }>({});
  const atEnd = queryValue("end") !== "";
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const size = Number(facts.size);
    const isPicture = mayBePicture(name) && size <= MOST_PICTURE_BYTES;
    const most = isPicture ? MOST_PICTURE_BYTES : MOST_TEXT_BYTES;
    readPart(mediaOf(bucket, name), { size, most, atEnd }, signal).then(
      (part) => signal.aborted || setState({ part }),
      (error) => signal.aborted || setState({ failure: messageOf(error) }),
    );
    return () => controller.abort();
  }, [bucket, name, facts, atEnd]);
  if (state.failure) return <Empty title="This file could not be read">{state.failure}</Empty>;
  return state.part ? <Shown name={name} part={state.part} /> : <p class="loading">Loading…</p>;
}

export function FileView(props: {
  bucket: string;
  name: string;
  /** The way to it, at the start of the toolbar. */
  trail: JSX.Element;
  onDeleted: () => void;
}): JSX.Element {
  const { bucket, name } = props;
  const watched = useWatch<Facts>(factsOf(bucket, name), 3000);
  const facts = watched.data;
  return (
    <>
      <div class="toolbar">
        {props.trail}
        {facts && (
          <div class="actions">
            <span class="muted">
              {bytes(Number(facts.size))} · <Ago time={Date.parse(facts.updated)} />
            </span>
            <DeleteButton bucket={bucket} names={[name]} onDone={props.onDeleted} />
            <button type="button" class="primary" onClick={() => save(bucket, name)}>
              <Icon name="download" />
              Download
            </button>
          </div>
        )}
      </div>
      <Loaded watched={watched}>
        {(known) => <Body bucket={bucket} name={name} facts={known} />}
      </Loaded>
    </>
  );
}
