import type { JSX } from "preact";
import type { Range } from "../../charts/axes";
import { count, counted } from "../../format";
import { queryValue } from "../../router";
import { shortened } from "../../text";
import type { Trial } from "../../types";
import { Choice, Field, SearchBox } from "../../ui/controls";
import { Icon } from "../../ui/Icon";
import { clearFilters, type Ranges, STATES, setRange } from "./filters";
import type { Quantity } from "./results";

const MOST_NAMES = 4;

function Chip({ quantity, range }: { quantity: Quantity; range: Range }): JSX.Element {
  const { key, title } = quantity;
  const { names } = range;
  return (
    <span class="chip">
      <b>{title}</b>
      {names ? (
        names.slice(0, MOST_NAMES).map(shortened(names, 24)).join(", ")
      ) : (
        <>
          <Field name={`min.${key}`} label={`Least ${title}`} placeholder="least" class="short" />
          to
          <Field
            name={`max.${key}`}
            label={`Greatest ${title}`}
            placeholder="greatest"
            class="short"
          />
        </>
      )}
      {names && names.length > MOST_NAMES && ` and ${count(names.length - MOST_NAMES)} more`}
      <button
        type="button"
        class="quiet"
        title={`Drop the range of ${title}`}
        onClick={() => setRange(key, undefined)}
      >
        <Icon name="close" />
      </button>
    </span>
  );
}

/** Every filter of the trials, also for those who cannot drag along an axis. */
export function FilterBar(props: {
  trials: Trial[];
  keptCount: number;
  quantities: Quantity[];
  ranges: Ranges;
}): JSX.Element {
  const { trials, keptCount, ranges } = props;
  const states = Object.entries(STATES)
    .filter(([name, { has }]) => name === queryValue("state") || trials.some(has))
    .map(([name, { label }]): [string, string] => [name, label]);
  const free = props.quantities.filter(
    (one) => !ranges.has(one) && trials.some((trial) => typeof one.cellOf(trial) === "number"),
  );
  const add = (quantity: Quantity) => {
    const values = trials.map(quantity.cellOf).filter((cell) => typeof cell === "number");
    values.sort((a, b) => a - b);
    setRange(quantity.key, { low: values[0], high: values.at(-1) });
  };
  return (
    <div class="toolbar">
      <SearchBox label="Search parameters" />
      <Choice name="state" label="State" options={[["", "All states"], ...states]} />
      <select
        aria-label="Add a range"
        class="adder"
        value=""
        onChange={({ currentTarget }) => {
          const quantity = free.find(({ key }) => key === currentTarget.value);
          if (quantity) add(quantity);
        }}
      >
        <option value="">Add a range…</option>
        {free.map(({ key, title }) => (
          <option key={key} value={key}>
            {title}
          </option>
        ))}
      </select>
      {[...ranges].map(([quantity, range]) => (
        <Chip key={quantity.key} quantity={quantity} range={range} />
      ))}
      {(ranges.size > 0 || keptCount < trials.length) && (
        <span class="actions">
          <span class="muted" role="status">
            {count(keptCount)} of {counted(trials.length, "trial")}
          </span>
          <button type="button" onClick={() => clearFilters(ranges)}>
            Show all trials
          </button>
        </span>
      )}
    </div>
  );
}
