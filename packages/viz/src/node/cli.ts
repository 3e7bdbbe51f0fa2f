// `weft-viz program.js`: runs a program in this process under a trace, and shows the trace however the program ends.
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { constants } from "node:os";
import { basename, dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { startTrace } from "@weft/uop/internal";
import { isPage } from "../html.js";
import { type OpenOptions, openTrace } from "./open.js";

const USAGE = `Usage: weft-viz [options] <program.js> [its arguments]

Runs the program, and opens its stages and rewrites in a browser when it ends or is stopped with Ctrl-C.

  -o, --out <file>  write the page here, and not to a temporary folder
  --no-open         only write the page
  -h, --help        show this`;

const options = {
  out: { type: "string", short: "o" },
  "no-open": { type: "boolean" },
  help: { type: "boolean", short: "h" },
} as const;

/** Imports the module at a URL. */
type Load = (url: string) => Promise<unknown>;

interface Command extends OpenOptions {
  readonly program: string;
  readonly args: readonly string[];
}

/** Throws unless the page can go to `out` with nothing lost: that is new, empty or a page, and not the program. */
function assertReplaceable(out: string, program: string): void {
  const [target, source] = [out, program].map((path) => statSync(path, { bigint: true, throwIfNoEntry: false }));
  if (!target) return;
  if (target.dev === source?.dev && target.ino === source.ino) {
    throw new Error(`${out} is the program, which the page would overwrite; give -o another file`);
  }
  if (target.isDirectory()) throw new Error(`${out} is a folder; give -o a file`);
  if (!target.isFile() || target.size === 0n || /\.html?$/i.test(realpathSync(out))) return;
  if (!isPage(readFileSync(out, "utf8"))) throw new Error(`${out} exists and is not a page; give -o another file`);
}

/** Undefined if help is asked for. Whatever follows the program's name is the program's own. */
function parse(args: string[]): Command | undefined {
  const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
  const position = tokens.find(({ kind }) => kind === "positional")?.index ?? args.length;
  const { values } = parseArgs({ args: args.slice(0, position), options });
  if (values.help) return undefined;
  const [program, ...rest] = args.slice(position);
  if (program === undefined) throw new Error("name a program to run");
  if (!existsSync(program)) throw new Error(`there is no file ${program}`);
  if (values.out && !existsSync(dirname(values.out))) throw new Error(`there is no folder ${dirname(values.out)}`);
  if (values.out) assertReplaceable(values.out, program);
  // The program may change the working folder.
  const page = { file: values.out && resolve(values.out), open: !values["no-open"], title: basename(program) };
  return { program: realpathSync(program), args: rest, ...page };
}

async function run({ program, args, ...page }: Command, load: Load): Promise<void> {
  const stop = startTrace();
  process.once("exit", () => {
    const trace = stop();
    if (trace.sections.length > 0) console.error(`weft-viz: wrote ${openTrace(trace, page)}`);
    else {
      console.error("weft-viz: nothing was compiled. Does the program read a tensor, and use the same copy of weft?");
      process.exitCode ||= 1;
    }
  });
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    // A signal's own way to end a process skips the "exit" event. A program that handles it ends itself.
    process.on(signal, () => process.listenerCount(signal) === 1 && process.exit(128 + constants.signals[signal]));
  }
  process.argv.splice(1, Infinity, program, ...args);
  await load(pathToFileURL(program).href);
}

/** Runs the command with its arguments. A mistake in them gives exit status 2; otherwise the status is the program's. */
export async function main(args: string[], load: Load): Promise<void> {
  let command: Command | undefined;
  try {
    command = parse(args);
  } catch (error) {
    console.error(`weft-viz: ${error instanceof Error ? error.message : error}\n\n${USAGE}`);
    process.exitCode = 2;
    return;
  }
  if (command) await run(command, load);
  else console.log(USAGE);
}
