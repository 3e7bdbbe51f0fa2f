// The objects that every trace watches: modules. A closure can reach one with no field that a trace could see it read.
import { isAnyTensor, isObject, isPlainObject, itemsOf } from "./objects.js";

const MAX_CHILDREN = 8192;

const ambient = /* @__PURE__ */ new WeakSet<object>();
let references: WeakRef<object>[] = [];
let countAfterSweep = 0;

/** Those that are still there. */
export function ambientObjects(): object[] {
  references = references.filter((reference) => reference.deref());
  countAfterSweep = references.length;
  return references.flatMap((reference) => reference.deref() ?? []);
}

/** Has every trace from now on watch an object, however the function comes by it. */
export function watchAlways(object: object): void {
  ambient.add(object);
  if (references.push(new WeakRef(object)) > 2 * countAfterSweep + 1024) ambientObjects();
}

/** Whether every trace watches it. */
export const isAmbient = (object: object): boolean => ambient.has(object);

/** The modules and the leaf tensors that a value is, or holds in arrays, maps and plain objects. */
export function membersIn(value: unknown): object[] {
  const members: object[] = [];
  if (!isObject(value)) return members;
  const found = new Set([value]);
  for (const each of found) {
    if (isAnyTensor(each) ? each.cell.node?.kind !== "operation" : isAmbient(each)) members.push(each);
    else if (!ArrayBuffer.isView(each)) {
      const children = isPlainObject(each) ? Object.values(each) : Array.from(itemsOf(each) ?? []);
      // It runs at each call, so it does not look into what can only be data.
      if (children.length <= MAX_CHILDREN) for (const child of children) if (isObject(child)) found.add(child);
    }
  }
  return members;
}
