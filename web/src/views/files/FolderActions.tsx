import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { download, route } from "../../api";
import { counted } from "../../format";
import { useWindowEvent } from "../../hooks";
import { Dialog } from "../../ui/Dialog";
import { toast, toastError } from "../../ui/feedback";
import { Icon } from "../../ui/Icon";
import { Names } from "./Names";
import { mediaOf, remove, send } from "./storage";
import { addUploads } from "./uploadQueue";

interface Folder {
  bucket: string;
  prefix: string;
}

/** Saves a file, or as a tar file the folder whose name is empty or ends in a slash. */
export function save(bucket: string, name: string): void {
  const last = name.split("/").findLast(Boolean) ?? bucket;
  const saving =
    name === "" || name.endsWith("/")
      ? download(route("folder:download", { bucket, prefix: name }), `${last}.tar`)
      : download(mediaOf(bucket, name), last);
  saving.catch(toastError);
}

/** Takes files that are chosen, or dropped anywhere on the page. */
export function UploadButton({ bucket, prefix }: Folder): JSX.Element {
  const chooser = useRef<HTMLInputElement>(null);
  useWindowEvent("dragover", (event) => event.preventDefault());
  useWindowEvent("drop", (event) => {
    event.preventDefault();
    const items = [...((event as DragEvent).dataTransfer?.items ?? [])];
    const files = items.flatMap((item) => item.getAsFile() ?? []);
    if (items.some((item) => item.webkitGetAsEntry()?.isDirectory))
      toast("Drop files, not folders. For a folder, run `shunter storage cp -r`.", true);
    else addUploads(bucket, prefix, files);
  });
  return (
    <>
      <button type="button" class="primary" onClick={() => chooser.current?.click()}>
        <Icon name="upload" />
        Upload
      </button>
      <input
        ref={chooser}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          addUploads(bucket, prefix, [...(currentTarget.files ?? [])]);
          currentTarget.value = "";
        }}
      />
    </>
  );
}

export function NewFolder({
  bucket,
  prefix,
  onDone,
}: Folder & { onDone: () => void }): JSX.Element {
  const [asking, setAsking] = useState(false);
  const make = async (form: FormData) => {
    // A stray slash would make a folder that has no name.
    const parts = String(form.get("name")).trim().split("/").filter(Boolean);
    if (parts.length === 0) throw new Error("Give the folder a name.");
    await send({
      bucket,
      name: `${prefix}${parts.join("/")}/`,
      content: new Blob(),
      replaces: true,
    });
    onDone();
  };
  return (
    <>
      <button type="button" onClick={() => setAsking(true)}>
        <Icon name="plus" />
        New folder
      </button>
      {asking && (
        <Dialog
          title="New folder"
          verb="Make the folder"
          act={make}
          onClose={() => setAsking(false)}
        >
          <input name="name" aria-label="Name" required autocomplete="off" />
        </Dialog>
      )}
    </>
  );
}

/** `names` are whole names in the bucket. "Go back" stops it before the next of them. */
export function DeleteButton(props: {
  bucket: string;
  names: string[];
  onDone: () => void;
}): JSX.Element {
  // What the user is asked about stays as it is, whatever the listing does meanwhile.
  const [doomed, setDoomed] = useState<string[] | undefined>(undefined);
  const isOpen = useRef(false);
  isOpen.current = doomed !== undefined;
  const act = async () => {
    let done = 0;
    for (const name of doomed ?? []) {
      if (!isOpen.current) break;
      await remove(props.bucket, name);
      done += 1;
    }
    toast(`Deleted ${counted(done, "item")}.`);
    props.onDone();
  };
  return (
    <>
      <button
        type="button"
        disabled={props.names.length === 0}
        onClick={() => setDoomed(props.names)}
      >
        <Icon name="trash" />
        Delete
      </button>
      {doomed && (
        <Dialog
          title={`Delete ${counted(doomed.length, "item")}?`}
          verb="Delete for good"
          dangerous
          act={act}
          onClose={() => setDoomed(undefined)}
        >
          <Names names={doomed.map((name) => `gs://${props.bucket}/${name}`)} />
          <p>
            {doomed.some((name) => name.endsWith("/")) && "A folder goes with all that is in it. "}
            This cannot be undone.
          </p>
        </Dialog>
      )}
    </>
  );
}
