import type { JSX } from "preact";
import { withQuery } from "../../api";
import { useTitle, useWatch } from "../../hooks";
import { addressOf, EVERYWHERE, timeOf } from "../../resources";
import { queryValue } from "../../router";
import { matches } from "../../text";
import { SearchBox } from "../../ui/controls";
import { Ago, Empty, Loaded } from "../../ui/feedback";
import { Heading } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { Maker, makerOf } from "./Maker";
import { LARGEST_PAGE, type Model, type ModelList } from "./modelFacts";

const COLUMNS: Column<Model>[] = [
  {
    key: "name",
    title: "Model",
    class: "wide",
    value: (model) => model.displayName,
    show: (model) => (
      <a class="title" href={addressOf(model.name)}>
        {model.displayName}
      </a>
    ),
  },
  { key: "version", title: "Default version", class: "number", show: (model) => model.versionId },
  { key: "maker", title: "Made by", exported: makerOf, show: (model) => <Maker model={model} /> },
  {
    key: "updated",
    title: "Updated",
    class: "muted",
    descending: true,
    value: (model) => model.updateTime,
    show: (model) => <Ago time={timeOf(model.updateTime)} />,
  },
];

export function Models(): JSX.Element {
  const watched = useWatch<ModelList>(
    withQuery(`${EVERYWHERE}/models`, { pageSize: LARGEST_PAGE }),
    10_000,
  );
  const isWanted = (model: Model) => matches(model.displayName, queryValue("search"));
  useTitle("Models");
  return (
    <>
      <Heading title="Models" />
      <div class="toolbar">
        <SearchBox label="Search names" />
      </div>
      <Loaded watched={watched}>
        {({ models = [], nextPageToken }) =>
          models.length === 0 ? (
            <Empty title="No models yet">
              A model shows here once a pipeline, a training job or <code>Model.upload</code> has
              registered it.
            </Empty>
          ) : (
            <Table
              label="Models"
              columns={COLUMNS}
              rows={models.filter(isWanted)}
              keyOf={(model) => model.name}
              pageSize={50}
            >
              {nextPageToken && `Only the newest ${models.length} are shown and searched.`}
            </Table>
          )
        }
      </Loaded>
    </>
  );
}
