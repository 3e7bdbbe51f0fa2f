// What Safari and Bun have, and JavaScriptCore's own shell lacks.
globalThis.console ??= { log: globalThis.print, warn: globalThis.printErr, error: globalThis.printErr };
globalThis.queueMicrotask ??= (task) => void Promise.resolve().then(task);
globalThis.clearTimeout ??= (() => {
  const { setTimeout } = globalThis;
  globalThis.setTimeout = (task, delay = 0) => {
    const timer = { task };
    setTimeout(() => timer.task?.(), delay);
    return timer;
  };
  return (timer) => delete timer?.task;
})();
globalThis.TextEncoder ??= class {
  encode(text) {
    const bytes = encodeURIComponent(text).match(/%..|./g) ?? [];
    return Uint8Array.from(bytes, (byte) =>
      byte.length > 1 ? Number.parseInt(byte.slice(1), 16) : byte.charCodeAt(0),
    );
  }
};
