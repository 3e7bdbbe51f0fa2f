import { shard, Tensor, tensor } from "@weft/tensor";
import { isFull } from "../../../../tools/repo/src/effort.mjs";
import { describeCases } from "../torch-cases/runner.js";

/** Runs each op's first case on the devices, or in a full run every case. Arguments are split along each dim in turn. */
export function describeShardedCases(devices, namespaces) {
  let turn = 0;
  const split = (item) => {
    if (Array.isArray(item)) return item.map(split);
    if (!(item instanceof Tensor) || item.shape.length === 0) return item;
    return shard(item, devices, { dim: turn++ % item.shape.length });
  };
  const splitting = (op) =>
    function (...args) {
      return op.apply(split(this), args.map(split));
    };
  const wrapped = Object.entries(namespaces).map(([kind, ops]) => [
    kind,
    new Proxy({}, { get: (_, name) => (typeof ops[name] === "function" ? splitting(ops[name]) : undefined) }),
  ]);
  describeCases("a mesh", () => shard(tensor(0), devices).device, Object.fromEntries(wrapped), { isSample: !isFull });
}
