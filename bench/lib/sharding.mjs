// How much faster two devices train than one. They are timed and checked as engines are, but have no column.

const ENGINES = ["weft-one-device", "weft-two-devices"];

/** The engines to measure beside those that were asked for. */
export const shardingEngines = (name, { device, engines }) =>
  name === "cnn_train" && device === "wasm" && engines.includes("weft")
    ? ENGINES.filter((engine) => !engines.includes(engine))
    : [];

/** Adds the comparison to a report, if it has both results. */
export function compareSharding(report) {
  const [one, two] = ENGINES.map((engine) => report.workloads.cnn_train?.results[engine]);
  if (one && two)
    report.sharding = { one, two, ratio: one.medianMs / two.medianMs, ratioOfFastest: one.minMs / two.minMs };
}

/** The comparison as lines of text. */
export function formatSharding({ sharding }) {
  if (!sharding) return [];
  const { one, two, ratio, ratioOfFastest } = sharding;
  if (one.error || two.error) return [`FAIL cnn_train on one-thread devices: ${one.error ?? two.error}`];
  const times = `${one.medianMs.toFixed(2)} ms on one, ${two.medianMs.toFixed(2)} ms sharded over two`;
  return [
    `cnn_train on one-thread devices: ${times}, which is ${ratio.toFixed(2)} times as fast (${ratioOfFastest.toFixed(2)} for the fastest steps)`,
  ];
}
