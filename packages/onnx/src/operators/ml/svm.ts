// Support vector machines, laid out as LIBSVM has them. The device computes the decision values, and the host counts a
// classifier's votes and finds its probabilities.
import { cat, type Tensor, tensor, where } from "@weft/tensor";
import { OnnxError } from "../../errors.js";
import type { Call, Table, Work } from "../../run/call.js";
import { upTo } from "../../shapes.js";
import { bothClasses, classesOf, featuresOf, labelsAt, listAs, transformed } from "./scores.js";

// LIBSVM's own limits, on which the probabilities that a model was calibrated with depend.
const LEAST_PROBABILITY = 1e-7;
const TOLERANCE = 0.005;
const MAX_SWEEPS = 100;

/** The kernel of each row with each of the support vectors. */
function kernelMatrix(n: Call, x: Tensor, count: number): Tensor {
  const vectors = listAs(n, "support_vectors", [count, x.shape[1]], x);
  const [gamma = 0, offset = 0, degree = 0] = n.numbers("kernel_params", []);
  const products = (): Tensor => x.matmul(vectors.transpose(0, 1));
  const kernel = n.choose("kernel_type", "LINEAR", {
    LINEAR: products,
    POLY: () => products().mul(gamma).add(offset).pow(degree),
    SIGMOID: () => products().mul(gamma).add(offset).tanh(),
    // Differences, since expanding the square would cancel the digits of features that are far from 0.
    RBF: () => x.unsqueeze(1).sub(vectors).square().sum(2).mul(-gamma).exp(),
  });
  return kernel();
}

/** `count` scores for each row, each a weighted sum of the columns plus the one "rho". */
const weighted = (n: Call, columns: Tensor, count: number): Tensor =>
  columns
    .matmul(listAs(n, "coefficients", [count, columns.shape[1]], columns).transpose(0, 1))
    .add(n.numbers("rho")[0]);

function svmRegressor(n: Call): Tensor {
  const [x, count] = [featuresOf(n), n.number("n_supports", 0)];
  const scores = weighted(n, count > 0 ? kernelMatrix(n, x, count) : x, 1);
  return n.flag("one_class") ? where(scores.gt(0), 1, -1).to("float32") : transformed(n, scores);
}

type Pair = readonly [first: number, second: number];

/** For each row, a value for each pair of classes, which is positive where the first one wins. */
function decisionValues(n: Call, sizes: readonly number[], pairs: readonly Pair[]): Tensor {
  const [count, others] = [sizes.reduce((a, b) => a + b), sizes.length - 1];
  const kernels = kernelMatrix(n, featuresOf(n), count);
  const coefficients = listAs(n, "coefficients", [others, count], kernels).split(sizes, { dim: 1 });
  // What the vectors of each class add to its contest with each other class.
  const shares = cat(
    kernels.split(sizes, { dim: 1 }).map((own, i) => own.matmul(coefficients[i].transpose(0, 1))),
    { dim: 1 },
  );
  const columns = (of: (pair: Pair) => number): Tensor =>
    shares.indexSelect(1, tensor(Int32Array.from(pairs, of), { device: n.device }));
  return columns(([i, j]) => i * others + j - 1)
    .add(columns(([i, j]) => j * others + i))
    .add(listAs(n, "rho", [pairs.length], kernels));
}

/**
 * The classes' probabilities that best agree with those of each pair, by the second method of Wu, Lin and Weng: they
 * minimise a quadratic form, one coordinate at a time.
 */
function coupled(classes: number, pairs: readonly Pair[], firstWins: readonly number[]): number[] {
  const form = upTo(classes).map(() => new Float64Array(classes));
  for (const [k, [i, j]] of pairs.entries()) {
    const [win, loss] = [firstWins[k], 1 - firstWins[k]];
    form[i][i] += loss ** 2;
    form[j][j] += win ** 2;
    form[i][j] = -win * loss;
    form[j][i] = -win * loss;
  }
  let p = form.map(() => 1 / classes);
  let slopes = form.map((row) => row.reduce((sum, entry, j) => sum + entry * p[j], 0));
  const level = (): number => slopes.reduce((sum, slope, i) => sum + slope * p[i], 0);
  for (let sweep = 0; sweep < MAX_SWEEPS; sweep++) {
    const goal = level();
    if (slopes.every((slope) => Math.abs(slope - goal) < TOLERANCE / classes)) break;
    for (const [i, row] of form.entries()) {
      const step = (level() - slopes[i]) / row[i];
      p = p.map((value, j) => (j === i ? value + step : value) / (1 + step));
      slopes = slopes.map((slope, j) => (slope + step * row[j]) / (1 + step));
    }
  }
  return p;
}

function* svmClassifier(n: Call): Work<Tensor[]> {
  const [[classes], sizes] = [classesOf(n).shape, n.numbers("vectors_per_class", [])];
  if (!sizes.some(Boolean)) {
    const scores = weighted(n, featuresOf(n), classes);
    return [labelsAt(n, scores.argmax(1)), transformed(n, scores)];
  }
  if (sizes.length !== classes) throw new OnnxError(`it has vectors for ${sizes.length} of ${classes} classes`);
  const pairs = upTo(classes).flatMap((i) => upTo(classes - i - 1).map((k): Pair => [i, i + 1 + k]));
  const decisions = decisionValues(n, sizes, pairs);
  const { numbers } = yield* n.wait(decisions);
  const rows = upTo(decisions.shape[0]).map((row) => numbers.slice(row * pairs.length, (row + 1) * pairs.length));
  const winners = Int32Array.from(rows, (row) => {
    const votes = new Int32Array(classes);
    for (const [k, [i, j]] of pairs.entries()) votes[row[k] > 0 ? i : j]++;
    return votes.indexOf(Math.max(...votes));
  });
  const labels = labelsAt(n, tensor(winners, { device: n.device }));
  const [slopes, offsets] = [n.numbers("prob_a", []), n.numbers("prob_b", [])];
  if (slopes.length === 0) return [labels, transformed(n, classes === 2 ? bothClasses(decisions, false) : decisions)];
  if (slopes.length !== pairs.length || offsets.length !== pairs.length)
    throw new OnnxError(`"prob_a" and "prob_b" must each have ${pairs.length} numbers, one for each pair of classes`);
  const calibrated = (value: number, k: number): number =>
    Math.min(Math.max(1 / (1 + Math.exp(value * slopes[k] + offsets[k])), LEAST_PROBABILITY), 1 - LEAST_PROBABILITY);
  const probabilities = Float32Array.from(rows.flatMap((row) => coupled(classes, pairs, row.map(calibrated))));
  return [labels, transformed(n, tensor(probabilities, { shape: [rows.length, classes], device: n.device }))];
}

/** The support vector machines. */
export const svmOperators: Table = {
  "ai.onnx.ml.SVMClassifier": svmClassifier,
  "ai.onnx.ml.SVMRegressor": svmRegressor,
};
