import { FileError } from "@weft/nn";
import { findFile, openRanges, readJson, requireFile } from "@weft/nn/files";
import { expect, test } from "vitest";
import { download, SOURCES } from "./support/downloads.ts";

const counting = (length) => Uint8Array.from({ length }, (_, i) => i * 7);

test("random reads, peeks and skips give the file's own bytes, from any source", async () => {
  let state = 1;
  function below(n) {
    state = (state * 48271) % 2147483647;
    return state % n;
  }
  for (let run = 0; run < 300; run++) {
    const file = counting(below(200));
    const chunked = (bytes) => download(bytes, { chunk: 1 + below(50), tellsLength: below(2) === 0 });
    const source = [SOURCES.bytes, SOURCES["a Blob"], chunked, chunked][run % 4](file);
    const reports = [];
    const ranges = openRanges("load", source, { onProgress: ({ loaded }) => reports.push(loaded) });
    for (let offset = 0; offset < file.length + 30; offset += below(3) * below(10)) {
      const length = below(40);
      const isPeek = below(3) === 0;
      const buffer = below(2) === 0 ? new Uint8Array(20) : undefined;
      const bytes = await (isPeek ? ranges.peek(offset, length) : ranges.read(offset, length, buffer));
      expect(bytes).toEqual(file.subarray(offset, offset + length));
      if (!isPeek) offset += length;
    }
    expect(await ranges.read(1000, 1)).toHaveLength(0);
    expect(reports).toEqual(reports.toSorted((a, b) => a - b));
    expect(reports.at(-1) ?? 0).toBe(file.length);
  }
});

test("a download is asked for no more than is read, and is cancelled on closing", async () => {
  const response = download(counting(1000), { chunk: 10 });
  const ranges = openRanges("load", response);
  await ranges.read(95, 10);
  expect(response.seen).toEqual({ sent: 110, isCancelled: false });
  await expect(ranges.read(100, 1)).rejects.toThrow("must be read in order");
  const first = ranges.read(200, 100);
  await expect(ranges.read(400, 1)).rejects.toThrow("one at a time");
  expect(await first).toEqual(counting(300).subarray(200));
  ranges.close();
  expect(response.seen.isCancelled).toBe(true);
  await expect(ranges.read(500, 1)).rejects.toThrow("has been closed");
});

test("a length that a download cannot have is never allocated", async () => {
  const bytes = await openRanges("load", download(counting(20))).read(5, 2 ** 50);
  expect(bytes.buffer.byteLength).toBe(15);
});

test("the length of a body that is or may be compressed is not taken for the file's", async () => {
  const gzipped = download(counting(50), { headers: { "content-length": "20", "content-encoding": "gzip" } });
  const foreign = Object.defineProperty(download(counting(50), { headers: { "content-length": "20" } }), "type", {
    value: "cors",
  });
  for (const response of [gzipped, foreign]) {
    const reports = [];
    const ranges = openRanges("load", response, { onProgress: (progress) => reports.push(progress) });
    expect([ranges.size, await ranges.read(0, 60)]).toEqual([undefined, counting(50)]);
    expect(reports.filter(({ loaded, total }) => loaded > total)).toEqual([]);
    expect(reports.at(-1)).toEqual({ loaded: 50, total: 50 });
  }
});

test("a signal stops a download that has stalled, and a folder that does not answer", async () => {
  const controller = new AbortController();
  const response = download(counting(10), { after: "stall" });
  const reading = openRanges("load", response, { signal: controller.signal }).read(0, 20);
  const finding = findFile(() => new Promise(() => {}), "a", controller.signal);
  setTimeout(() => controller.abort(new Error("enough")));
  await Promise.all([expect(reading).rejects.toThrow("enough"), expect(finding).rejects.toThrow("enough")]);
  expect(response.seen.isCancelled).toBe(true);
});

test("a download that fails says how", async () => {
  const broken = openRanges("load", download(counting(10), { after: "fail" }));
  await expect(broken.read(0, 20)).rejects.toThrow(
    "load: the file is cut short: its download broke off after 10 bytes",
  );
  expect(() => openRanges("load", new Response("no", { status: 403, statusText: "Forbidden" }))).toThrow(
    new FileError("load: the server answered 403 Forbidden"),
  );
  const used = new Response("once");
  await used.text();
  expect(() => openRanges("load", used)).toThrow("has been read already");
  expect(() => openRanges("load", Promise.resolve(used))).toThrow("await it first");
  expect(() => openRanges("load", counting(1), { signal: new AbortController() })).toThrow("must be an AbortSignal");
});

test("a folder says that a file is missing in its own way, and any other failure is passed on", async () => {
  const page = () => new Response("<html>", { headers: { "content-type": "text/html" } });
  const notFound = () => new Response("", { status: 404 });
  const disk = () => Promise.reject(Object.assign(new Error("no such file"), { code: "ENOENT" }));
  for (const folder of [{}, () => undefined, page, notFound, disk])
    expect(await findFile(folder, "toString")).toBeUndefined();
  await expect(requireFile("load", notFound, "a.json")).rejects.toThrow(
    "load: the folder has no a.json: the server answered 404",
  );
  await expect(findFile(() => Promise.reject(new Error("offline")), "a")).rejects.toThrow("offline");
});

test.each([
  ['{"a": 1', "cut short, or is not valid JSON"],
  ["version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"],
  ["[]", "must hold a JSON object"],
])("%j is not read as JSON", async (text, cause) => {
  await expect(readJson("load", new Response(text))).rejects.toThrow(cause);
});
