/** Work that yields each item whose result it needs, and is resumed with that result. */
export type Nested<Item, Result> = Generator<Item, Result, Result>;

/** Runs work that reads like recursion, without using the call stack. `known` gives the results that need no work. */
export function runNested<Item, Result>(
  root: Item,
  known: (item: Item) => Result | undefined,
  work: (item: Item) => Nested<Item, Result>,
): Result {
  const stack: Nested<Item, Result>[] = [];
  let step: IteratorResult<Item, Result> = { value: root };
  for (;;) {
    if (step.done) stack.pop();
    const result: Result | undefined = step.done ? step.value : known(step.value);
    if (result !== undefined) {
      if (stack.length === 0) return result;
      step = stack[stack.length - 1].next(result);
    } else if (!step.done) {
      const started = work(step.value);
      stack.push(started);
      step = started.next();
    }
  }
}
