// Finds out which fields of which objects a trace reads and writes. While it runs, each field of a watched object is an
// accessor, and an object that is read from one is watched in turn. So a counter or a log that the function never looks
// at costs nothing. The elements of a collection cannot be followed like that, and are compared as a whole.
import type { HostArray } from "@weft/dtype";
import { ambientObjects, isAmbient, membersIn } from "./ambient.js";
import { countOf, isMap, isObject, isOpaque, isPlainObject, isTypedArray, itemsOf } from "./objects.js";

/** One field of an object. */
export interface Place {
  readonly holder: object;
  readonly key: PropertyKey;
}

/** What a trace did to an object. */
export type Mutation =
  | (Place & { readonly kind: "set"; readonly value: unknown; readonly earlier: unknown; readonly wasRead: boolean })
  | (Place & { readonly kind: "add"; readonly value: unknown })
  | (Place & { readonly kind: "delete"; readonly earlier: unknown })
  | { readonly kind: "refill"; readonly holder: object; readonly items: unknown[]; readonly earlier: unknown[] };

interface Field {
  readonly descriptor: PropertyDescriptor;
  value: unknown;
  /** Whether its first value was read. */
  isRead: boolean;
  /** Whether it was looked at in a search for modules and tensors, to which nothing else in it matters. */
  isSurveyed: boolean;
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
  readonly keys: readonly string[];
}

// More than this is a table or a data set, which is not worth watching on the chance that a closure holds a part of it.
const MAX_AMBIENT_FIELDS = 1024;
const MAX_OBJECTS = 8192;
// A longer typed array is compared at each call only if the trace seems to have made a tensor of it.
const MAX_COMPARED_ELEMENTS = 2 ** 16;

function areSame(now: ArrayLike<unknown> | undefined, items: ArrayLike<unknown>): boolean {
  if (now?.length !== items.length) return false;
  for (let i = 0; i < items.length; i++) if (!Object.is(now[i], items[i])) return false;
  return true;
}

/** What one trace does with objects. */
export class Watch {
  #watched = new Map<object, Watched>();
  /** The objects that were there before the trace, as far as it knows. */
  readonly known = new WeakSet<object>();
  /** The objects that the function came by, other than as arguments, and the keys of the maps among them. */
  readonly reached = new WeakSet<object>();
  readonly mapKeys = new WeakSet<object>();
  readonly #longArrays = new Set<Uint8Array>();
  #uploads: HostArray[] = [];
  #isOver = false;
  #isSurveying = false;
  #surveys: (Place & { readonly members: readonly object[] })[] = [];
  #reads: (Place & { readonly value: unknown })[] = [];
  #shapes: {
    readonly holder: object;
    readonly items: ArrayLike<unknown> | undefined;
    readonly keys: readonly string[];
  }[] = [];

  /**
   * Starts on the objects that are always watched, on `self`, and on what they hold, since a closure may hold that too.
   * It goes through plain objects and collections, and through one instance of another class.
   */
  start(self: unknown): void {
    const roots = isObject(self) && !isOpaque(self) ? [...ambientObjects(), self] : ambientObjects();
    const found = roots.map((object) => ({ object, isInInstance: false }));
    for (const { object, isInInstance } of found) {
      if (this.#watched.has(object)) continue;
      const { fields, items } = this.#add(object);
      for (const value of items ?? [...fields.values()].map((field) => field.value)) {
        if (!isObject(value) || ArrayBuffer.isView(value) || isOpaque(value)) continue;
        const count = countOf(value);
        const isInstance = count === undefined && !isPlainObject(value);
        if ((isInstance && isInInstance) || (count ?? Object.keys(value).length) > MAX_AMBIENT_FIELDS) continue;
        if (found.length < roots.length + MAX_OBJECTS)
          found.push({ object: value, isInInstance: isInInstance || isInstance });
      }
    }
  }

  /** Runs a search of modules for their tensors and children. */
  survey<Result>(search: () => Result): Result {
    const earlier = this.#isSurveying;
    this.#isSurveying = true;
    try {
      return search();
    } finally {
      this.#isSurveying = earlier;
    }
  }

  /** Notes that the function has come by a value. */
  reach(value: unknown): void {
    const found = [value];
    for (const each of found) {
      if (!isObject(each) || isOpaque(each)) continue;
      if (isTypedArray(each) && each.length > MAX_COMPARED_ELEMENTS) {
        this.#longArrays.add(each);
        this.known.add(each);
        continue;
      }
      const watched = this.#watched.get(each) ?? this.#add(each);
      if (watched.isReached) continue;
      watched.isReached = true;
      const inner = watched.items?.filter(isObject) ?? [];
      if (inner.length <= MAX_OBJECTS) found.push(...inner);
      // An object that was made with `Object.create` shows the fields of another.
      const prototype = Object.getPrototypeOf(each);
      if (prototype && !Object.hasOwn(prototype, "constructor")) found.push(prototype);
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

  /** Notes that the function has made a tensor of some data. */
  noteUpload(data: HostArray): void {
    this.#uploads.push(data);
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
      const { items, fields, keys } = watched;
      const own = items ? this.#changedItems(holder, items) : this.#restoreFields(holder, watched);
      for (const mutation of own) mutations.push(mutation);
      if (watched.isCopy || !(watched.isReached || own.length > 0 || items?.some(isInUse))) continue;
      this.reached.add(holder);
      for (const key of isMap(holder) ? holder.keys() : []) if (isObject(key)) this.mapKeys.add(key);
      this.#shapes.push({ holder, items, keys });
      for (const [key, { descriptor, isRead, isSurveyed, isWritten, isCarried }] of fields) {
        const { value } = descriptor;
        if (isCarried) continue;
        if (isRead) this.#reads.push({ holder, key, value });
        else if (isSurveyed && !isWritten) this.#surveys.push({ holder, key, members: membersIn(value) });
      }
    }
    for (const holder of this.#longArrays) {
      const isUploaded = this.#uploads.some(
        ({ buffer, length }) => buffer === holder.buffer || length === holder.length,
      );
      if (isUploaded) this.#shapes.push({ holder, items: Uint8Array.prototype.slice.call(holder), keys: [] });
    }
    this.#longArrays.clear();
    this.#uploads = [];
    this.#watched = new Map();
    return mutations;
  }

  /** Whether the trace read what a field held before it. */
  hasRead({ holder, key }: Place): boolean {
    return this.#reads.some((read) => read.holder === holder && read.key === key);
  }

  /** The name of something that the trace read and that has changed since, if anything has. */
  changed(): string | undefined {
    for (const { holder, key, value } of this.#reads) {
      if (!Object.is(Reflect.get(holder, key), value)) return `the field ${String(key)}`;
    }
    for (const { holder, key, members } of this.#surveys) {
      if (!areSame(membersIn(Reflect.get(holder, key)), members)) return `the field ${String(key)}`;
    }
    for (const { holder, items, keys } of this.#shapes) {
      if (items && !areSame(itemsOf(holder), items)) return "an array, map or set";
      if (!items && !areSame(Object.keys(holder), keys)) return "the fields that an object has";
    }
    return undefined;
  }

  #add(object: object): Watched {
    const found = itemsOf(object);
    const fields = new Map<PropertyKey, Field>();
    const keys = found ? [] : Object.keys(object);
    const watched = { isReached: false, isCopy: false, fields, items: found && Array.from(found), keys };
    this.#watched.set(object, watched);
    this.known.add(object);
    for (const key of found ? [] : Reflect.ownKeys(object)) {
      const descriptor = Object.getOwnPropertyDescriptor(object, key);
      if (!descriptor || !("value" in descriptor)) continue;
      const isFixed = !descriptor.configurable || !descriptor.writable;
      const field = {
        descriptor,
        value: descriptor.value,
        isRead: isFixed,
        isSurveyed: false,
        isWritten: false,
        isCarried: false,
      };
      fields.set(key, field);
      if (!isFixed) Reflect.defineProperty(object, key, this.#accessorFor(object, key, field));
    }
    return watched;
  }

  #accessorFor(holder: object, key: PropertyKey, field: Field): PropertyDescriptor {
    return {
      get: () => {
        if (this.#isOver || field.isWritten || field.isRead) return field.value;
        if (this.#isSurveying && !isAmbient(holder)) return field.value;
        this.reach(holder);
        if (this.#isSurveying) field.isSurveyed = true;
        else {
          field.isRead = true;
          this.reach(field.value);
        }
        return field.value;
      },
      set(this: object, value) {
        // An object that only inherits the field gets one of its own.
        if (!Object.hasOwn(this, key)) Reflect.defineProperty(this, key, { ...field.descriptor, value });
        else Object.assign(field, { isWritten: true, value });
      },
    };
  }

  #changedItems(holder: object, earlier: unknown[]): Mutation[] {
    return areSame(itemsOf(holder), earlier)
      ? []
      : [{ kind: "refill", holder, items: Array.from(itemsOf(holder) ?? []), earlier }];
  }

  #restoreFields(holder: object, { fields }: Watched): Mutation[] {
    const mutations: Mutation[] = [];
    for (const [key, field] of fields) {
      const now = Object.getOwnPropertyDescriptor(holder, key);
      const { descriptor, isRead: wasRead } = field;
      if (!now) {
        mutations.push({ kind: "delete", holder, key, earlier: descriptor.value });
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
