/** A list that holds each item once. Items are the same if their JSON is. */
export class Table<Item> {
  readonly items: Item[] = [];
  private readonly positions = new Map<string, number>();

  /** The item's position, at the end if it is new. */
  add(item: Item): number {
    const key = JSON.stringify(item);
    let position = this.positions.get(key);
    if (position === undefined) {
      position = this.items.push(item) - 1;
      this.positions.set(key, position);
    }
    return position;
  }
}
