// Finds the modules and tensors inside a module, and gives each the key that PyTorch would.
import { Tensor } from "@weft/tensor";
import { isOptions, show } from "@weft/tensor/extend";
import type { Module } from "./module.js";

/** The way from a module to something inside it. */
interface Path {
  /** Such as "layers.0.weight". */
  readonly key: string;
  /** Whether it leads through a plain object or a map. */
  readonly isThroughDict: boolean;
  /** The first thing on the way that gives no keys, such as "a Set". Then `key` only shows where to look. */
  readonly obstacle: string | undefined;
  /** Whether it leads into an instance of some other class, whose tensors are its own. */
  readonly isForeign: boolean;
}

/** A module or a tensor, and the way to it. */
export interface Member<Value = Module | Tensor> extends Path {
  readonly value: Value;
}

/** Tells a module from any other object. It is passed in, since `Module` is built on this file. */
type IsModule = (value: unknown) => value is Module;

/** An array, a plain object or the like that is being searched. */
interface Search {
  readonly holder: object;
  readonly children: Iterator<Member<object>>;
  readonly foundBefore: number;
  readonly cyclesBefore: number;
}

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

// Tags and the depth of the prototype, unlike `instanceof`, also know an object from another realm.
const hasTag = (value: object, tag: string): boolean => Object.prototype.toString.call(value) === `[object ${tag}]`;
const isMap = (value: object): value is ReadonlyMap<unknown, unknown> => hasTag(value, "Map");
const isSet = (value: object): value is ReadonlySet<unknown> => hasTag(value, "Set");
const isPlain = (value: object): boolean => Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) === null;

function extended(path: Path, name: unknown, value: object, obstacle?: string): Member<object> {
  const key = path.key === "" ? String(name) : `${path.key}.${String(name)}`;
  return { ...path, key, value, obstacle: path.obstacle ?? obstacle };
}

function* fieldsOf(holder: object, path: Path): Generator<Member<object>> {
  for (const [name, value] of Object.entries(holder)) if (isObject(value)) yield extended(path, name, value);
}

function* childrenOf({ value: holder, ...path }: Member<object>): Generator<Member<object>> {
  const inDict = { ...path, isThroughDict: true };
  if (Array.isArray(holder)) yield* fieldsOf(holder, path);
  else if (isMap(holder)) {
    for (const [name, value] of holder) {
      if (isObject(name)) yield extended(inDict, "<key>", name, "the keys of a Map");
      if (!isObject(value)) continue;
      if (["string", "number", "bigint", "boolean"].includes(typeof name)) yield extended(inDict, name, value);
      else yield extended(inDict, "<value>", value, `a Map with the key ${show(name)}`);
    }
  } else if (isSet(holder)) {
    for (const item of holder) if (isObject(item)) yield extended(inDict, "<item>", item, "a Set");
  } else if (isPlain(holder)) yield* fieldsOf(holder, inDict);
  else if (isOptions(holder) && !path.isForeign) {
    const obstacle = path.obstacle ?? `an instance of ${holder.constructor?.name}`;
    yield* fieldsOf(holder, { ...inDict, obstacle, isForeign: true });
  }
}

/** The tensors and the children of one module. Its fields may hold any data, so this must not recurse or revisit it. */
function ownMembers(module: Module, path: Path, isModule: IsModule): Member[] {
  const found: Member[] = [];
  const searches: Search[] = [{ holder: module, children: fieldsOf(module, path), foundBefore: 0, cyclesBefore: 0 }];
  const open = new Set<object>();
  const finished = new Set<object>();
  let cycles = 0;
  for (let search = searches.at(-1); search; search = searches.at(-1)) {
    const next = search.children.next();
    if (next.done) {
      searches.pop();
      open.delete(search.holder);
      // A holder that is met twice gives two keys, as in PyTorch, unless it is in a cycle, which has too many paths.
      if (found.length === search.foundBefore || cycles > search.cyclesBefore) finished.add(search.holder);
      continue;
    }
    const { value } = next.value;
    if (value instanceof Tensor || isModule(value)) found.push({ ...next.value, value });
    else if (open.has(value)) cycles += Number(next.value.isThroughDict);
    else if (!finished.has(value)) {
      open.add(value);
      searches.push({
        holder: value,
        children: childrenOf(next.value),
        foundBefore: found.length,
        cyclesBefore: cycles,
      });
    }
  }
  return found;
}

/** A module, its tensors, and then likewise each child, under every key. A field that leads back up is skipped. */
export function membersOf(root: Module, isModule: IsModule): Member[] {
  const members: Member[] = [];
  const enclosing = new Set<Module>();
  function visit(module: Module, path: Path): void {
    const own = ownMembers(module, path, isModule);
    members.push({ ...path, value: module });
    for (const member of own) if (member.value instanceof Tensor) members.push(member);
    enclosing.add(module);
    for (const { value, ...inner } of own) if (isModule(value) && !enclosing.has(value)) visit(value, inner);
    enclosing.delete(module);
  }
  visit(root, { key: "", isThroughDict: false, obstacle: undefined, isForeign: false });
  return members;
}

/** The members that have keys. Throws, naming `caller`, if that leaves one out, or if two have the same key. */
export function keyed<Value>(caller: string, members: readonly Member<Value>[]): Member<Value>[] {
  const named = members.filter(({ obstacle }) => !obstacle);
  const values = new Set(named.map(({ value }) => value));
  const lost = members.find(({ value }) => !values.has(value));
  if (lost) {
    throw new TypeError(
      `${caller}: ${lost.key} has no key, since it is in ${lost.obstacle}; hold it in a field, an array, ` +
        "a plain object or a Map with string keys, or in a #private field to leave it out",
    );
  }
  const byKey = new Map<string, Value>();
  for (const { key, value } of named) {
    if ((byKey.get(key) ?? value) !== value)
      throw new TypeError(`${caller}: the key "${key}" is used twice; rename one`);
    byKey.set(key, value);
  }
  return named;
}

/**
 * Each value once, with its first key. A dict that only lists what other fields hold does not count, so that it never
 * changes the order of the parameters, by which an optimizer's state is saved.
 */
export function distinct<Value>(members: readonly Member<Value>[]): [string, Value][] {
  const direct = new Set(members.filter(({ isThroughDict }) => !isThroughDict).map(({ value }) => value));
  const keys = new Map<Value, string>();
  for (const { key, value, isThroughDict } of members) {
    if (!keys.has(value) && !(isThroughDict && direct.has(value))) keys.set(value, key);
  }
  return Array.from(keys, ([value, key]) => [key, value]);
}
