// Reads a Blob and leaves no garbage. An engine lets tens of megabytes of dead buffers pile up before it looks for them,
// and a process seldom gives that memory back.

let nowhere: MessagePort | undefined;

/** Frees a buffer now, by sending it to a port that is closed. Node 20 has no other way. */
function release(buffer: ArrayBuffer): void {
  if (!nowhere) {
    nowhere = new MessageChannel().port1;
    nowhere.close();
  }
  nowhere.postMessage(null, [buffer]);
}

/** Copies all of a Blob to the start of the target. */
export async function copyBlob(blob: Blob, target: Uint8Array): Promise<void> {
  // Only the platform's own streams are sure to give buffers that nothing else holds.
  if (blob.stream !== Blob.prototype.stream) return target.set(new Uint8Array(await blob.arrayBuffer()));
  const reader = blob.stream().getReader();
  for (let at = 0, { value } = await reader.read(); value; { value } = await reader.read()) {
    target.set(value, at);
    at += value.length;
    release(value.buffer);
  }
}
