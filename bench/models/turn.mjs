// One engine's turn at one model, in a new process or page: from the bytes to the first result, and then steady runs.
// Every run takes its inputs from typed arrays and gives its outputs as typed arrays, as an application's must.
import { device, inPage, mapValues, threads } from "../lib/util.mjs";

// Long enough for V8 to have optimised the large module of onnxruntime-web too.
const WARM_UP = { ms: 2000, runs: 3 };
const TIMED = { ms: 500, runs: 3 };

const devices = {
  wasm: async () => (await import("@weft/runtime-wasm")).wasm({ threads }),
  webgpu: async () => (await import("@weft/runtime-webgpu")).webgpu(),
  native: async () => (await import("@weft/runtime-native")).native({ threads, cache: false }),
};

/** Each imports its library and loads a model. */
const engines = {
  async weft(bytes, external) {
    const [{ loadOnnx }, { tensor }, home] = await Promise.all([
      import("@weft/onnx"),
      import("@weft/tensor"),
      devices[device](),
    ]);
    const model = await loadOnnx(bytes, { device: home, externalData: () => external.data });
    return {
      wrap: ({ data, shape, dtype }) => tensor(data, { shape, dtype, device: home }),
      run: (feeds) => model.run(feeds),
      read: (output) => output.data(),
    };
  },
  async exported(bytes) {
    const { loadProgram } = await import("@weft/run");
    const program = await loadProgram(bytes, { threads });
    // An input that picks a branch was built in.
    const taken = (feeds) => Object.fromEntries(program.inputs.map(({ name }) => [name, feeds[name]]));
    return { wrap: (input) => input, run: (feeds) => program.run(taken(feeds)), read: ({ data }) => data };
  },
  async "ort-web"(bytes, external) {
    const ort = await import("onnxruntime-web");
    ort.env.wasm.numThreads = threads;
    if (inPage) ort.env.wasm.wasmPaths = "/ort/";
    const session = await ort.InferenceSession.create(bytes, {
      graphOptimizationLevel: "all",
      logSeverityLevel: 3,
      externalData: external ? [external] : [],
    });
    return {
      wrap: ({ data, shape, dtype }) => (dtype ? new ort.Tensor(dtype, data, shape) : new ort.Tensor(data, shape)),
      run: (feeds) => session.run(feeds),
      read: ({ data }) => data,
    };
  },
};

async function repeat({ ms, runs }, run) {
  const times = [];
  for (const end = performance.now() + ms; times.length < runs || performance.now() < end; ) {
    const start = performance.now();
    await run();
    times.push(performance.now() - start);
  }
  return times;
}

/** Gives the outputs for each of the `calls`, and the time to the first. `call` runs the model again. */
export async function startTurn({ engine, bytes, external, calls, carried = {} }) {
  const start = performance.now();
  const { wrap, run, read } = await engines[engine](bytes, external);
  let state = {};
  async function call(given) {
    const outputs = await run(mapValues(given, (input, key) => state[key] ?? wrap(input)));
    state = Object.fromEntries(Object.entries(carried).map(([output, input]) => [input, outputs[output]]));
    const arrays = {};
    for (const [key, output] of Object.entries(outputs)) arrays[key] = await read(output);
    return arrays;
  }
  const results = [await call(calls[0])];
  const firstMs = performance.now() - start;
  for (const inputs of calls.slice(1)) results.push(await call(inputs));
  return { firstMs, results, call };
}

/** A whole turn, with the times of its steady runs. */
export async function timeTurn(job) {
  const { call, ...outcome } = await startTurn(job);
  await repeat(WARM_UP, () => call(job.calls.at(-1)));
  return { ...outcome, times: await repeat(TIMED, () => call(job.calls.at(-1))) };
}
