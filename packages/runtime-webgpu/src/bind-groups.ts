// A bounded cache of bind groups, which forgets a group when one of its buffers goes.
import type { Layout } from "./kernel.js";
import type { Block } from "./pool.js";

const MAX_GROUPS = 8192;

/** The bind groups of one device. */
export class BindGroups {
  readonly #groups = new Map<string, { readonly group: GPUBindGroup; readonly blocks: readonly Block[] }>();
  readonly #keysByBlock = new WeakMap<Block, Set<string>>();

  constructor(private readonly device: GPUDevice) {}

  /** The group for some blocks, of which the first holds the parameters and is bound `parameterBytes` at a time. */
  get(layout: Layout, blocks: readonly Block[], parameterBytes: number): GPUBindGroup {
    let key = layout.key + parameterBytes;
    for (const { id } of blocks) key += ` ${id}`;
    const known = this.#groups.get(key);
    if (known) return known.group;

    const entries = blocks.map(({ buffer, size }, binding) => ({
      binding,
      resource: { buffer, size: binding === 0 ? parameterBytes : size },
    }));
    const group = this.device.createBindGroup({ layout: layout.group, entries });
    if (this.#groups.size >= MAX_GROUPS) {
      const [oldest] = this.#groups.keys();
      this.#delete(oldest);
    }
    this.#groups.set(key, { group, blocks });
    for (const block of blocks) this.#keysByBlock.set(block, (this.#keysByBlock.get(block) ?? new Set()).add(key));
    return group;
  }

  /** Drops every group that holds the block. */
  forget(block: Block): void {
    for (const key of this.#keysByBlock.get(block) ?? []) this.#delete(key);
  }

  #delete(key: string): void {
    for (const block of this.#groups.get(key)?.blocks ?? []) this.#keysByBlock.get(block)?.delete(key);
    this.#groups.delete(key);
  }
}
