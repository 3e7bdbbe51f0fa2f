// A profile's launches, added up by kernel, as a table, and as a trace.
import type { Device } from "@weft/codegen";
import type { Cost } from "@weft/codegen/internal";
import type { Clock, Timing } from "./clock.js";

/** All the launches of one kernel for the same ops. */
export interface ProfiledKernel {
  readonly name: string;
  readonly device: Device;
  /** The tensor ops whose work it does. */
  readonly ops: readonly string[];
  readonly launches: number;
  /** The time of all its launches together, in milliseconds. `flops` and `bytes` are totals too. */
  readonly ms: number;
  readonly clock: Clock;
  /** Its floating-point operations. Undefined if they depend on the data, or on code that weft cannot read. */
  readonly flops: number | undefined;
  /** The bytes that it reads plus those that it writes, each counted once a launch. */
  readonly bytes: number;
  /** GFLOP/s and GB/s. Undefined if the count is, or if the time was too short for the clock. */
  readonly gflopsPerSecond: number | undefined;
  readonly gbPerSecond: number | undefined;
}

/** One launch. */
export interface Sample extends Timing, Cost, Pick<ProfiledKernel, "name" | "device" | "ops" | "clock"> {
  /** Tells kernels of one name apart. */
  readonly hash: number;
}

const rate = (count: number | undefined, ms: number): number | undefined =>
  count === undefined || ms <= 0 ? undefined : count / ms / 1e6;

function summary(samples: readonly Sample[]): ProfiledKernel {
  const [{ name, device, ops, clock }] = samples;
  const total = (field: "ms" | "flops" | "bytes"): number =>
    samples.reduce((sum, each) => sum + Number(each[field]), 0);
  const [ms, bytes] = [total("ms"), total("bytes")];
  const flops = Number.isNaN(total("flops")) ? undefined : total("flops");
  const rates = { gflopsPerSecond: rate(flops, ms), gbPerSecond: rate(bytes, ms) };
  return { name, device, ops, launches: samples.length, ms, clock, flops, bytes, ...rates };
}

const devicesOf = (all: readonly { readonly device: Device }[]): Device[] => [
  ...new Set(all.map((each) => each.device)),
];

function labelOf(device: Device, devices: readonly Device[]): string {
  const alike = devices.filter(({ name }) => name === device.name);
  return alike.length > 1 ? `${device.name} ${alike.indexOf(device)}` : device.name;
}

/** The kernels, with the one that took longest first. */
export function kernelsOf(samples: readonly Sample[]): ProfiledKernel[] {
  const devices = devicesOf(samples);
  const groups = new Map<string, Sample[]>();
  for (const sample of samples) {
    const key = `${devices.indexOf(sample.device)} ${sample.hash} ${sample.name} ${sample.ops}`;
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(sample);
  }
  return [...groups.values()].map(summary).sort((a, b) => b.ms - a.ms);
}

/** The kernels as text in columns. `wallMs` is the time of the whole call. */
export function tableOf(kernels: readonly ProfiledKernel[], wallMs: number): string {
  if (kernels.length === 0)
    return "No kernel ran. Tensors are lazy: return them from the function, or read them in it.";
  const devices = devicesOf(kernels);
  const totalMs = kernels.reduce((sum, { ms }) => sum + ms, 0);
  const figure = (value: number | undefined): string => value?.toFixed(value < 10 ? 2 : 1) ?? "-";
  const rows = [
    ["kernel", "device", "launches", "ms", "share", "GFLOP/s", "GB/s", "ops"],
    ...kernels.map(({ name, device, launches, ms, gflopsPerSecond, gbPerSecond, ops }) => [
      name,
      labelOf(device, devices),
      String(launches),
      ms.toFixed(3),
      `${Math.round((100 * ms) / (totalMs || 1))}%`,
      figure(gflopsPerSecond),
      figure(gbPerSecond),
      ops.join(", "),
    ]),
  ];
  const widths = rows[0].map((_, column) => rows.reduce((most, row) => Math.max(most, row[column].length), 0));
  const padded = (cell: string, column: number): string =>
    column < 2 ? cell.padEnd(widths[column]) : column < widths.length - 1 ? cell.padStart(widths[column]) : cell;
  const notes = devicesOf(kernels.filter(({ clock }) => clock === "wait")).map(
    (device) =>
      `${labelOf(device, devices)} has no timestamps, so weft waited for each launch. ` +
      "Its times include the way to the device and back, and any compiling.",
  );
  const sums = `${totalMs.toFixed(3)} ms in kernels, ${wallMs.toFixed(3)} ms in all`;
  return [...rows.map((row) => row.map(padded).join("  ").trimEnd()), sums, ...notes].join("\n");
}

/** The launches in Chrome's trace event format, with a track for each device. `began` is the time of the call. */
export function traceOf(samples: readonly Sample[], began: number, wallMs: number): string {
  const devices = devicesOf(samples);
  const microseconds = (ms: number): number => Math.round(ms * 1e6) / 1e3;
  const named = (name: string, tid: number, label: string): object => ({
    name,
    cat: "__metadata",
    ph: "M",
    ts: 0,
    pid: 1,
    tid,
    args: { name: label },
  });
  const span = (name: string, tid: number, start: number, ms: number, args: object): object => {
    return { name, cat: "weft", ph: "X", ts: microseconds(start - began), dur: microseconds(ms), pid: 1, tid, args };
  };
  // A device runs one launch at a time, and none before it is asked to.
  const idleFrom = new Map<Device, number>();
  const launches = samples.map((sample) => {
    const { name, device, launches: _, ms, ...args } = summary([sample]);
    const start = Math.max(sample.at, idleFrom.get(device) ?? began);
    idleFrom.set(device, start + ms);
    return span(name, 2 + devices.indexOf(device), start, ms, { ...args, ops: args.ops.join(", ") });
  });
  const traceEvents = [
    named("process_name", 1, "weft"),
    named("thread_name", 1, "JavaScript"),
    ...devices.map((device, i) => named("thread_name", 2 + i, labelOf(device, devices))),
    span("profile", 1, began, wallMs, {}),
    ...launches,
  ];
  return JSON.stringify({ traceEvents, displayTimeUnit: "ms" });
}
