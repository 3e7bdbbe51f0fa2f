// The only file that knows z3. It is loaded on first use, since it is an optional peer and takes seconds to start.
import type { Model } from "./smt/query.js";

/** A model if a script can be satisfied. */
export type Answer = Model | "unsatisfiable" | "unknown";

// Declared here, so that this package builds and its types load where z3 is not installed.
type Handle = number;
interface Api {
  mk_config(): Handle;
  del_config(config: Handle): void;
  mk_context_rc(config: Handle): Handle;
  update_param_value(context: Handle, name: string, value: string): void;
  get_error_code(context: Handle): number;
  get_error_msg(context: Handle, code: number): string;
  mk_solver(context: Handle): Handle;
  solver_inc_ref(context: Handle, solver: Handle): void;
  solver_dec_ref(context: Handle, solver: Handle): void;
  solver_from_string(context: Handle, solver: Handle, script: string): void;
  solver_check(context: Handle, solver: Handle): Promise<number>;
  solver_get_model(context: Handle, solver: Handle): Handle;
  model_to_string(context: Handle, model: Handle): string;
}
interface Module {
  init(): Promise<{ readonly Z3: Api; readonly em: unknown }>;
  killThreads(em: unknown): Promise<void>;
}

/** The slowest that the solver is expected to go. */
const [LEAST_MS, STEPS_PER_MS] = [3000, 200];

function parseModel(text: string): Model {
  const entries = text.matchAll(/^(\w+) -> (\(- )?(#[xb]|)([\da-f]+)\)?$/gm);
  return new Map(
    [...entries].map(([, name, minus, base, digits]) => [
      name,
      BigInt(base.replace("#", "0") + digits) * (minus ? -1n : 1n),
    ]),
  );
}

/** One running z3. It answers one question at a time. */
export class Solver {
  private readonly context: Handle;

  private constructor(
    private readonly z3: Api,
    /** Ends the solver's threads, which would keep the process alive. */
    readonly close: () => Promise<void>,
  ) {
    const config = z3.mk_config();
    this.context = z3.mk_context_rc(config);
    z3.del_config(config);
  }

  static async start(): Promise<Solver> {
    let module: Module;
    try {
      // @ts-expect-error: an optional peer may be missing when this is compiled, and its handles are branded when it is not.
      module = await import("z3-solver");
    } catch (cause) {
      throw new Error("proveRules: z3-solver could not be loaded; add it with `npm install z3-solver`", { cause });
    }
    const { Z3, em } = await module.init();
    return new Solver(Z3, () => module.killThreads(em));
  }

  /** Whether a script can be satisfied, as far as the solver can tell in `effort` of its own steps. */
  async check(script: string, effort: number): Promise<Answer> {
    const { z3, context } = this;
    // Steps, unlike seconds, are the same on a busy machine. The clock is for the few searches that fail to count theirs.
    z3.update_param_value(context, "rlimit", String(Math.min(Math.ceil(effort), 2 ** 32 - 1)));
    z3.update_param_value(context, "timeout", String(Math.min(Math.ceil(LEAST_MS + effort / STEPS_PER_MS), 2 ** 31)));
    const solver = z3.mk_solver(context);
    z3.solver_inc_ref(context, solver);
    try {
      z3.solver_from_string(context, solver, script);
      const code = z3.get_error_code(context);
      if (code !== 0) throw new Error(`z3 refused a query: ${z3.get_error_msg(context, code)}\n${script}`);
      const result = await z3.solver_check(context, solver);
      if (result <= 0) return result < 0 ? "unsatisfiable" : "unknown";
      return parseModel(z3.model_to_string(context, z3.solver_get_model(context, solver)));
    } finally {
      z3.solver_dec_ref(context, solver);
    }
  }
}
