// Values as the page words them.

/** A count with its noun. */
export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** What something thrown has to say. */
export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
