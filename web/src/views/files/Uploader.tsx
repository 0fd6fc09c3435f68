import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { ApiError, messageOf } from "../../api";
import { counted } from "../../format";
import { useWindowEvent } from "../../hooks";
import { Dialog } from "../../ui/Dialog";
import { toast } from "../../ui/feedback";
import { Icon } from "../../ui/Icon";
import { upload } from "./storage";

interface Props {
  bucket: string;
  prefix: string;
  onChange: () => void;
}

/** Takes files that are chosen, or dropped anywhere on the page. It replaces none without asking. */
export function Uploader({ bucket, prefix, onChange }: Props): JSX.Element {
  const chooser = useRef<HTMLInputElement>(null);
  const [progress, setProgress] = useState<{ name: string; share: number } | undefined>(undefined);
  const [clashes, setClashes] = useState<File[]>([]);
  const send = async (files: File[], replaces: boolean) => {
    const existing: File[] = [];
    let sent = 0;
    for (const file of files) {
      const onProgress = (share: number) => setProgress({ name: file.name, share });
      try {
        await upload({ bucket, name: prefix + file.name, content: file, replaces, onProgress });
        sent += 1;
      } catch (error) {
        if (error instanceof ApiError && error.status === 412) existing.push(file);
        else toast(`${file.name} was not uploaded. ${messageOf(error)}`, true);
      }
    }
    setProgress(undefined);
    if (!replaces) setClashes(existing);
    if (sent > 0) toast(`Uploaded ${counted(sent, "file")}.`);
    onChange();
  };
  useWindowEvent("dragover", (event) => event.preventDefault());
  useWindowEvent("drop", (event) => {
    event.preventDefault();
    const items = [...((event as DragEvent).dataTransfer?.items ?? [])];
    if (items.some((item) => item.webkitGetAsEntry()?.isDirectory))
      toast("Drop files, not folders. For a folder, run `shunter storage cp -r`.", true);
    else
      send(
        items.flatMap((item) => item.getAsFile() ?? []),
        false,
      );
  });
  useWindowEvent("beforeunload", (event) => progress && event.preventDefault());
  return (
    <>
      {progress && (
        <label class="switch muted">
          {progress.name}
          <progress value={progress.share} />
        </label>
      )}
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
          send([...(currentTarget.files ?? [])], false);
          currentTarget.value = "";
        }}
      />
      {clashes.length > 0 && (
        <Dialog
          title={`Replace ${counted(clashes.length, "file")}?`}
          verb="Replace"
          dangerous
          act={() => send(clashes, true)}
          onClose={() => setClashes([])}
        >
          <p>The folder already has {clashes.map((file) => file.name).join(", ")}.</p>
        </Dialog>
      )}
    </>
  );
}
