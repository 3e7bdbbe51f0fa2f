// Copies memory from one device to another, by way of the host.
import type { Device } from "@weft/codegen";
import { assertFits } from "../device/devices.js";
import { onArrival } from "../device/queue.js";
import { allocate, download, Storage } from "../device/storage.js";
import { faultOfCopy } from "./faults.js";

/** A copy on another device. If the contents cannot be fetched, that is the copy's fault. */
export function copyTo(device: Device, { allocation, fault }: Storage): Storage {
  const { dtype, length } = allocation;
  assertFits(device, dtype, length, "to");
  const copy = allocate(device, dtype, length);
  const fetched = download(allocation);
  onArrival(copy, fetched);
  return new Storage(copy, faultOfCopy(device, fetched, fault));
}
