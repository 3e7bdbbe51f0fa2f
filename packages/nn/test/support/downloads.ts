/** A Response whose body comes in chunks, only when asked, and that records how much was asked for. */
export function download(bytes: Uint8Array, { chunk = 7, tellsLength = false, after = "end", headers = {} } = {}) {
  const seen = { sent: 0, isCancelled: false };
  const body = new ReadableStream(
    {
      async pull(controller) {
        if (seen.sent < bytes.length) {
          controller.enqueue(Uint8Array.from(bytes.subarray(seen.sent, seen.sent + chunk)));
          seen.sent = Math.min(seen.sent + chunk, bytes.length);
        } else if (after === "fail") controller.error(new Error("connection reset"));
        else if (after === "stall") await new Promise(() => {});
        else controller.close();
      },
      cancel() {
        seen.isCancelled = true;
      },
    },
    { highWaterMark: 0 },
  );
  const length = tellsLength ? { "content-length": String(bytes.length) } : {};
  return Object.assign(new Response(body, { headers: { ...length, ...headers } }), { seen });
}

/** Each way to give a file. */
export const SOURCES = {
  bytes: (bytes: Uint8Array) => bytes,
  "a Blob": (bytes: Uint8Array) => new Blob([bytes]),
  "a Response": (bytes: Uint8Array) => download(bytes, { tellsLength: true }),
  "a Response of unknown length": (bytes: Uint8Array) => download(bytes),
};

/** A Blob of any size that is zeros but for some stretches, and that takes no memory. */
export function sparseBlob(size: number, stretches: readonly [number, Uint8Array][]): Blob {
  function slice(start: number, end: number): Blob {
    const bytes = new Uint8Array(end - start);
    for (const [at, stretch] of stretches) {
      if (at < end && at + stretch.length > start)
        bytes.set(stretch.subarray(Math.max(start - at, 0), end - at), Math.max(at - start, 0));
    }
    return new Blob([bytes]);
  }
  return Object.defineProperties(new Blob([]), { size: { value: size }, slice: { value: slice } });
}
