// Runs a panel's transformations in Grafana's own library, which NODE_PATH must have.
// Reads {panel, replies} as JSON, where `replies` has Prometheus's result for each of the
// panel's queries. Writes a JSON list of the panel's tables, as {columns, rows}.
const { readFileSync } = require("node:fs");
const { JSDOM } = require("jsdom");

// The library expects a browser as it loads.
const { window } = new JSDOM("", { url: "http://127.0.0.1/" });
Object.assign(globalThis, { window, document: window.document, self: window });
const grafana = require("@grafana/data");
const { lastValueFrom } = require("rxjs");

grafana.standardTransformersRegistry.setInit(() =>
  // Some are listed under two names.
  [...new Set(Object.values(grafana.standardTransformers))].map((transformation) => ({
    id: transformation.id,
    name: transformation.name,
    transformation,
  })),
);

// The frame that Grafana's Prometheus data source makes of an instant query in the table
// format. A query with no series still gives one, with no rows and no labels.
function tableFrame(refId, series, queries) {
  const labels = new Set(series.flatMap(({ metric }) => Object.keys(metric).sort()));
  const field = (name, type, read) => ({ name, type, values: series.map(read) });
  return grafana.createDataFrame({
    refId,
    fields: [
      field("Time", "time", ({ value }) => value[0] * 1000),
      ...[...labels].map((label) => field(label, "string", ({ metric }) => metric[label] ?? "")),
      field(queries > 1 ? `Value #${refId}` : "Value", "number", ({ value }) => Number(value[1])),
    ],
  });
}

function tableOf(frame, frames) {
  return {
    columns: frame.fields.map((field) => grafana.getFieldDisplayName(field, frame, frames)),
    rows: Array.from({ length: frame.length }, (_, row) =>
      frame.fields.map((field) => field.values[row] ?? null),
    ),
  };
}

async function transform({ panel, replies }) {
  const queried = panel.targets.map(({ refId }, i) =>
    tableFrame(refId, replies[i], replies.length),
  );
  const frames = await lastValueFrom(grafana.transformDataFrame(panel.transformations, queried));
  return frames.map((frame) => tableOf(frame, frames));
}

transform(JSON.parse(readFileSync(0, "utf8"))).then((tables) =>
  process.stdout.write(JSON.stringify(tables)),
);
