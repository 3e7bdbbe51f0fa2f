/** A map that keeps only its most recently used entries. */
export class RecentMap<Key, Entry> {
  readonly #entries = new Map<Key, Entry>();

  #latest: Key | undefined;

  constructor(private readonly capacity: number) {}

  get(key: Key): Entry | undefined {
    const entry = this.#entries.get(key);
    if (entry !== undefined && key !== this.#latest) this.set(key, entry);
    return entry;
  }

  set(key: Key, entry: Entry): void {
    // A Map iterates in the order of insertion, so the first key is the least recently used.
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    this.#latest = key;
    if (this.#entries.size <= this.capacity) return;
    const [oldest] = this.#entries.keys();
    this.#entries.delete(oldest);
  }
}
