// Runs a program on each JavaScript engine, with none of the engine's flags, as a user's would run.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { findProgram } from "./hosts.mjs";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** One script that calls a function of a file in ../engines/programs, and gives `report` its outcome as JSON. */
async function bundle({ file, name, args }, report, options) {
  const contents = `import { ${name} as main } from "./${file}";
    main(...${JSON.stringify(args)})
      .then((result) => ({ result }), (error) => ({ error: error + "\\n" + error.stack }))
      .then((outcome) => (${report})(JSON.stringify(outcome)));`;
  const stdin = { contents, resolveDir: pathOf("../engines/programs") };
  const { outputFiles } = await build({ stdin, bundle: true, format: "esm", write: false, ...options });
  return outputFiles[0].text;
}

/** The greatest resident memory so far of a process, or of any that it started. It is 0 where there is no /proc. */
function peakResidentBytes(pid) {
  try {
    const kibibytes = /^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0;
    return 1024 * Number(kibibytes);
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return 0;
    throw error;
  }
}

async function inShell(command, args, script, env) {
  const child = spawn(command, [...args, script], { env: { ...process.env, ...env } });
  let residentBytes = 0;
  const watch = setInterval(() => (residentBytes = Math.max(residentBytes, peakResidentBytes(child.pid))), 20);
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  clearInterval(watch);
  const last = stdout.trim().split("\n").at(-1);
  if (!last.startsWith("{"))
    throw new Error(`${command} ended (${signal ?? status}) with no result:\n${stdout}${stderr}`);
  return { ...JSON.parse(last), residentBytes };
}

const shell = (command, args, options) => ({
  command,
  async run(call, folder, env) {
    const script = join(folder, "program.mjs");
    writeFileSync(script, await bundle(call, "console.log", options));
    return inShell(command, args, script, env);
  },
});

/** The processes of a group that run pages. */
function pageProcesses(group) {
  const runsPages = (pid) => {
    try {
      const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
      return Number(fields[2]) === group && /\btab\b/.test(readFileSync(`/proc/${pid}/cmdline`, "utf8"));
    } catch (error) {
      if (error.code === "ENOENT" || error.code === "ESRCH") return false;
      throw error;
    }
  };
  return process.platform === "linux"
    ? readdirSync("/proc").filter((name) => /^\d+$/.test(name) && runsPages(name))
    : [];
}

/** `prepare` gets the profile's folder and the server's port, and gives the arguments that come before the address. */
const browser = (command, prepare) => ({
  command,
  async run(call, folder, env) {
    const script = await bundle(call, `(body) => fetch("/outcome", { method: "POST", body })`);
    const server = createServer(async (request, response) => {
      if (request.url === "/outcome") server.emit("outcome", JSON.parse(await text(request)));
      const isScript = request.url === "/program.js";
      response.writeHead(200, { "content-type": isScript ? "text/javascript" : "text/html" });
      response.end(isScript ? script : '<!doctype html><body><script type="module" src="/program.js"></script>');
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const { port } = server.address();
    const child = spawn(command, [...prepare(folder, port), `http://127.0.0.1:${port}/`], {
      env: { ...process.env, HOME: folder, ...env },
      stdio: "ignore",
      detached: true,
    });
    const ended = once(child, "exit");
    try {
      const [outcome] = await Promise.race([once(server, "outcome"), ended.then(() => [{ error: "it ended" }])]);
      return { ...outcome, residentBytes: Math.max(0, ...pageProcesses(child.pid).map(peakResidentBytes)) };
    } finally {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
      await ended;
      server.close().closeAllConnections();
    }
  },
});

function prepareFirefox(folder, port) {
  const preferences = {
    "dom.webgpu.enabled": true,
    "gfx.webgpu.ignore-blocklist": true,
    "browser.aboutwelcome.enabled": false,
    "datareporting.policy.dataSubmissionEnabled": false,
    "termsofuse.bypassNotification": true,
    // Whatever the browser would fetch for itself goes to the test's own server.
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": port,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": port,
    "network.proxy.allow_bypass": false,
    "network.proxy.failover_direct": false,
    "network.dns.disabled": true,
  };
  const lines = Object.entries(preferences).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`);
  writeFileSync(join(folder, "user.js"), lines.join(""));
  return ["--headless", "--no-remote", "--profile", folder];
}

const engines = {
  node: shell(process.execPath, []),
  jsc: shell(findProgram("jsc"), [], { banner: { js: readFileSync(pathOf("jsc-shims.js"), "utf8") } }),
  deno: shell(findProgram("deno"), ["run", "--quiet", "--unstable-webgpu"]),
  firefox: browser(findProgram("firefox-esr", "firefox"), prepareFirefox),
};

/** Why an engine cannot run, or undefined if it can. */
export const engineProblem = (engine) => (engines[engine].command ? undefined : `no ${engine} is on PATH`);

/**
 * Calls the function `name` of a file in ../engines/programs. Gives its `result`, and the peak `residentBytes` of the
 * process that ran it.
 */
export async function runOn(engine, file, name, args = [], env = {}) {
  const folder = mkdtempSync(join(tmpdir(), "weft-engine-"));
  try {
    const { error, ...outcome } = await engines[engine].run({ file, name, args }, folder, {
      DENO_NO_UPDATE_CHECK: "1",
      ...env,
    });
    if (error) throw new Error(`on ${engine}: ${error}`);
    return outcome;
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
