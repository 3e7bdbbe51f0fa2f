// Prints the greatest errors of the transcendental functions, in ULPs, and fails if exp2, log2 or sin passes 1.
//   node scripts/measure-errors.mjs [function ...] [--samples 100000] [--part 1/1]
// Every function is measured on samples, against bigint arithmetic. exp2, log2 and sin are also measured on every
// float32, against their float64 kernels. `--part` takes a share of those, and `--samples 0` or `--part 0/1` none.
import { parseArgs } from "node:util";
import { jit, tensor } from "@weft/tensor";
import { functions, worstOnSamples } from "./samples.mjs";

const CHUNK = 2 ** 18;
const CHUNKS = 2 ** 31 / CHUNK;

/** Each function's value at `-x`, from that at `x`. */
const mirrors = { exp2: (y) => 1 / y, log2: (y) => (y === -Infinity ? y : NaN), sin: (y) => -y };

/** One over the last place of a float32, by the exponent bits of its value as a float64. */
const scales = Float64Array.from({ length: 2048 }, (_, exponent) => 2 ** (23 - Math.max(exponent - 1023, -126)));
const scratch = new Float64Array(1);
const words = new Uint32Array(scratch.buffer);

function ulpsOf(got, want) {
  const rounded = Math.fround(want);
  if (!Number.isFinite(got) || !Number.isFinite(rounded) || want === 0) return Object.is(got, rounded) ? 0 : Infinity;
  scratch[0] = want;
  return Math.abs(got - want) * scales[(words[1] >>> 20) & 2047];
}

async function worstOnEveryFloat32(name, part, parts) {
  const run = jit((x) => [x[name](), x.neg()[name](), x.to("float64")[name]()]);
  const mirror = mirrors[name];
  const bits = new Uint32Array(CHUNK);
  const inputs = new Float32Array(bits.buffer);
  let worst = { ulps: 0, at: [] };
  for (let chunk = part - 1; chunk < CHUNKS; chunk += parts) {
    for (let i = 0; i < CHUNK; i++) bits[i] = chunk * CHUNK + i;
    const x = tensor(inputs);
    const results = run(x);
    const [got, gotMirrored, want] = await Promise.all(results.map((result) => result.data()));
    for (const each of [x, ...results]) each.dispose();
    for (let i = 0; i < CHUNK; i++) {
      const plain = ulpsOf(got[i], want[i]);
      const ulps = Math.max(plain, ulpsOf(gotMirrored[i], mirror(want[i])));
      if (ulps > worst.ulps) worst = { ulps, at: [ulps === plain ? inputs[i] : -inputs[i]] };
    }
  }
  return worst;
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { samples: { type: "string", default: "100000" }, part: { type: "string", default: "1/1" } },
});
const [samples, part, parts] = [values.samples, ...values.part.split("/")].map(Number);
const unknown = positionals.find((name) => !functions.includes(name));
if (unknown) throw new RangeError(`there is no reference for ${unknown}; there is for ${functions.join(", ")}`);
if (![samples, part, parts].every((count) => Number.isInteger(count) && count >= 0) || part > parts) {
  throw new RangeError(
    `expected a count of samples and a part such as 2/8, but got ${values.samples} and ${values.part}`,
  );
}

for (const name of positionals.length > 0 ? positionals : functions) {
  const report = (inputs, { ulps, at }) => {
    console.log(`${name.padEnd(6)} ${inputs.padEnd(28)} ${ulps.toFixed(3).padStart(7)} at ${at.join(", ")}`);
    if (name in mirrors && ulps > 1) process.exitCode = 1;
  };
  for (const dtype of samples > 0 ? ["float32", "float64"] : []) {
    report(`${samples} of ${dtype}`, await worstOnSamples(name, dtype, samples));
  }
  if (name in mirrors && part > 0)
    report(`every float32, part ${values.part}`, await worstOnEveryFloat32(name, part, parts));
}
