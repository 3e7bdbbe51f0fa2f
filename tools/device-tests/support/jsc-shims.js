// What Safari and Bun have, and JavaScriptCore's own shell lacks.
globalThis.console ??= { log: print, warn: printErr, error: printErr };
globalThis.queueMicrotask ??= (task) => void Promise.resolve().then(task);
globalThis.TextEncoder ??= class {
  encode(text) {
    const bytes = encodeURIComponent(text).match(/%..|./g) ?? [];
    return Uint8Array.from(bytes, (byte) =>
      byte.length > 1 ? Number.parseInt(byte.slice(1), 16) : byte.charCodeAt(0),
    );
  }
};
