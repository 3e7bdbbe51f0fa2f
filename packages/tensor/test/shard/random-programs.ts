// The scheduler's random programs, with their inputs and some of their nodes sharded at random.

import { jit, shard, tensor } from "@weft/tensor";
import { constant, derive, heldBy, iota, primitive, wrap } from "@weft/tensor/internal";
import { evaluate, print } from "@weft/uop";
import fc from "fast-check";
import { expect } from "vitest";
import { chooser, randomProgram } from "../../../schedule/test/support/random-programs.ts";

// Sums of nothing but -0 may come out with either sign.
const unsigned = (values) => [values].flat().map((value) => (value === 0 ? 0 : value));

/** Whole, or split along any axis: evenly, or anywhere, which often leaves a device nothing. */
function placed(x, devices, { below }) {
  if (x.shape.length === 0 || below(5) === 0) return shard(x, devices);
  const axis = below(x.shape.length);
  if (below(2)) return shard(x, devices, { dim: axis });
  const cuts = devices.slice(1).map(() => below(x.shape[axis] + 1));
  const ends = [...cuts.sort((a, b) => a - b), x.shape[axis]];
  const layout = { axis, sizes: ends.map((end, i) => end - (ends[i - 1] ?? 0)) };
  return wrap(derive(x.device, x.dtype, { op: "COMPOSITE", arg: { kind: "place", layout } }, [heldBy(x, "placed")]));
}

/** Compares random programs on the devices with the oracle, which knows nothing of sharding. */
export async function checkShardedPrograms(devices, { seed, numRuns }) {
  const { device } = shard(tensor(0), devices);
  const agrees = fc.asyncProperty(chooser, async (choices) => {
    const { graph, bindings } = randomProgram(choices, device.renderer.target);
    const inputs = graph.inputs.map(({ dtype, shape, arg }) =>
      placed(tensor(bindings[arg.name], { dtype, shape, device }), devices, choices),
    );
    const program = jit((given) => {
      const made = new Map(graph.inputs.map((input, i) => [input.arg.name, given[i]]));
      const build = (node) => {
        const { op, dtype, src, arg } = node;
        if (op === "INPUT") return made.get(arg.name);
        if (op === "CONST") return constant(device, dtype, arg);
        if (op === "IOTA") return iota(device, dtype, arg.size);
        if (!made.has(node)) {
          const result = primitive(op, dtype, src.map(build), arg);
          made.set(node, choices.below(12) === 0 ? placed(result, devices, choices) : result);
        }
        return made.get(node);
      };
      return graph.outputs.map(build);
    });
    const results = await Promise.all(program(inputs).map((result) => result.data()));
    graph.outputs.forEach((output, i) => {
      expect(unsigned([...results[i]]), print(output)).toEqual(unsigned(evaluate(output, bindings)));
    });
  });
  const reporter = ({ failed, errorInstance, numRuns: run }) => {
    if (failed) throw new Error(`program ${run} of seed ${seed} failed`, { cause: errorInstance });
  };
  await fc.assert(agrees, { seed, numRuns, reporter });
}
