// Finds out which fields of which objects a trace reads and writes. While it runs, each field of a watched object is an
// accessor, and an object that is read from one is watched in turn. So a counter or a log that the function never looks
// at costs nothing. The elements of a collection cannot be followed like that, and are compared as a whole.
import { isObject, isOpaque, isPlainObject, itemsOf } from "./objects.js";

/** One field of an object. */
export interface Place {
  readonly holder: object;
  readonly key: PropertyKey;
}

/** What a trace did to an object. */
export type Mutation =
  | (Place & { readonly kind: "set"; readonly value: unknown; readonly earlier: unknown; readonly wasRead: boolean })
  | (Place & { readonly kind: "add"; readonly value: unknown })
  | (Place & { readonly kind: "delete" })
  | { readonly kind: "refill"; readonly holder: object; readonly items: unknown[]; readonly earlier: unknown[] };

interface Field {
  readonly descriptor: PropertyDescriptor;
  value: unknown;
  /** Whether its first value was read. */
  isRead: boolean;
  isWritten: boolean;
  /** Whether the trace is shown a stand-in for its value, which the signature covers. */
  isCarried: boolean;
}

interface Watched {
  /** Whether the function has, or may have, looked at it. */
  isReached: boolean;
  /** Whether it is the trace's own copy of an argument, which the signature covers. */
  isCopy: boolean;
  readonly fields: Map<PropertyKey, Field>;
  /** For a collection, what it held at first. */
  readonly items: unknown[] | undefined;
  readonly keyCount: number;
}

// A closure can reach these with no field that a trace could see it read, so every trace watches them all.
let ambient: WeakRef<object>[] = [];
let ambientAfterSweep = 0;

function sweep(): object[] {
  ambient = ambient.filter((reference) => reference.deref());
  ambientAfterSweep = ambient.length;
  return ambient.flatMap((reference) => reference.deref() ?? []);
}

/** Has every trace from now on watch an object, however the function comes by it. */
export function watchAlways(object: object): void {
  if (ambient.push(new WeakRef(object)) > 2 * ambientAfterSweep + 1024) sweep();
}

// An object with more fields than this is a table, and is not worth watching on the chance that a closure holds it.
const MAX_AMBIENT_FIELDS = 1024;

function holdsSame(collection: object, items: readonly unknown[]): boolean {
  const now = itemsOf(collection);
  if (now?.length !== items.length) return false;
  for (let i = 0; i < items.length; i++) if (!Object.is(now[i], items[i])) return false;
  return true;
}

/** What one trace does with objects. */
export class Watch {
  #watched = new Map<object, Watched>();
  /** The objects that were there before the trace, as far as it knows. */
  readonly known = new WeakSet<object>();
  #isOver = false;
  #reads: (Place & { readonly value: unknown })[] = [];
  #shapes: { readonly holder: object; readonly items: unknown[] | undefined; readonly keyCount: number }[] = [];

  /** Starts on the objects that are always watched, and on the plain objects and collections in them. */
  start(): void {
    const found = sweep();
    for (const object of found) {
      if (this.#watched.has(object)) continue;
      const { fields, items } = this.#add(object);
      for (const value of items ?? [...fields.values()].map((field) => field.value)) {
        if (!isObject(value) || ArrayBuffer.isView(value) || isOpaque(value)) continue;
        if (isPlainObject(value) ? Object.keys(value).length <= MAX_AMBIENT_FIELDS : itemsOf(value)) found.push(value);
      }
    }
  }

  /** Notes that the function has come by a value. */
  reach(value: unknown): void {
    const found = [value];
    for (const each of found) {
      if (!isObject(each) || isOpaque(each)) continue;
      const watched = this.#watched.get(each) ?? this.#add(each);
      if (watched.isReached) continue;
      watched.isReached = true;
      for (const item of watched.items ?? []) if (isObject(item)) found.push(item);
      // A field that cannot become an accessor must be taken to be read.
      for (const field of watched.fields.values()) if (field.isRead) found.push(field.value);
    }
  }

  /** Watches the trace's own copy of an array or object among the arguments. */
  reachCopy(copy: object): void {
    this.reach(copy);
    const watched = this.#watched.get(copy);
    if (watched) watched.isCopy = true;
  }

  /** Has the function find a stand-in in a field. */
  carry({ holder, key }: Place, standIn: unknown): void {
    this.reach(holder);
    const field = this.#watched.get(holder)?.fields.get(key);
    if (field) Object.assign(field, { value: standIn, isCarried: true });
  }

  /** Makes the objects ordinary again, and gives what the trace did to them. `wasUsed` is for tensors. */
  stop(wasUsed: (value: unknown) => boolean): Mutation[] {
    this.#isOver = true;
    const mutations: Mutation[] = [];
    const isInUse = (item: unknown): boolean => isObject(item) && (this.#watched.get(item)?.isReached || wasUsed(item));
    for (const [holder, watched] of this.#watched) {
      const { items, fields, keyCount } = watched;
      const own = items ? this.#changedItems(holder, items) : this.#restoreFields(holder, watched);
      for (const mutation of own) mutations.push(mutation);
      if (watched.isCopy || !(watched.isReached || own.length > 0 || items?.some(isInUse))) continue;
      this.#shapes.push({ holder, items, keyCount });
      for (const [key, { descriptor, isRead, isCarried }] of fields) {
        if (isRead && !isCarried) this.#reads.push({ holder, key, value: descriptor.value });
      }
    }
    this.#watched = new Map();
    return mutations;
  }

  /** The name of something that the trace read and that has changed since, if anything has. */
  changed(): string | undefined {
    for (const { holder, key, value } of this.#reads) {
      if (!Object.is(Reflect.get(holder, key), value)) return `the field ${String(key)}`;
    }
    for (const { holder, items, keyCount } of this.#shapes) {
      if (items && !holdsSame(holder, items)) return "an array, map or set";
      if (!items && Object.keys(holder).length !== keyCount) return "the fields that an object has";
    }
    return undefined;
  }

  #add(object: object): Watched {
    const found = itemsOf(object);
    const fields = new Map<PropertyKey, Field>();
    const keyCount = found ? 0 : Object.keys(object).length;
    const watched = { isReached: false, isCopy: false, fields, items: found && Array.from(found), keyCount };
    this.#watched.set(object, watched);
    this.known.add(object);
    for (const key of found ? [] : Reflect.ownKeys(object)) {
      const descriptor = Object.getOwnPropertyDescriptor(object, key);
      if (!descriptor || !("value" in descriptor)) continue;
      const isFixed = !descriptor.configurable || !descriptor.writable;
      const field = { descriptor, value: descriptor.value, isRead: isFixed, isWritten: false, isCarried: false };
      fields.set(key, field);
      if (!isFixed) Reflect.defineProperty(object, key, this.#accessorFor(object, field));
    }
    return watched;
  }

  #accessorFor(holder: object, field: Field): PropertyDescriptor {
    return {
      get: () => {
        if (this.#isOver || field.isWritten || field.isRead) return field.value;
        field.isRead = true;
        this.reach(holder);
        this.reach(field.value);
        return field.value;
      },
      set: (value) => {
        field.isWritten = true;
        field.value = value;
      },
    };
  }

  #changedItems(holder: object, earlier: unknown[]): Mutation[] {
    return holdsSame(holder, earlier)
      ? []
      : [{ kind: "refill", holder, items: Array.from(itemsOf(holder) ?? []), earlier }];
  }

  #restoreFields(holder: object, { fields }: Watched): Mutation[] {
    const mutations: Mutation[] = [];
    for (const [key, field] of fields) {
      const now = Object.getOwnPropertyDescriptor(holder, key);
      const { descriptor, isRead: wasRead } = field;
      if (!now) {
        mutations.push({ kind: "delete", holder, key });
        continue;
      }
      const isAccessor = !("value" in now);
      const isWritten = isAccessor ? field.isWritten : !Object.is(now.value, descriptor.value);
      const value = isAccessor ? field.value : now.value;
      if (isAccessor) Reflect.defineProperty(holder, key, isWritten ? { ...descriptor, value } : descriptor);
      if (isWritten) mutations.push({ kind: "set", holder, key, value, earlier: descriptor.value, wasRead });
    }
    for (const key of Object.keys(holder)) {
      const now = fields.has(key) ? undefined : Object.getOwnPropertyDescriptor(holder, key);
      if (now && "value" in now) mutations.push({ kind: "add", holder, key, value: now.value });
    }
    return mutations;
  }
}
