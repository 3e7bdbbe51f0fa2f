// Sets of byte strings, matched by Brzozowski's derivatives: `language.after(byte)` is the set of what may follow.
// Equal expressions are one object and remember their derivatives, so they are also the states of an automaton that is
// built only as far as a text goes. Bytes are held in strings, one to a character.

export interface Language {
  readonly id: number;
  /** One of its shortest members. Only the empty language has none, so a text can always be finished. */
  readonly shortest: string | undefined;
  /** Set if it is a sequence, or a choice. */
  readonly parts?: readonly [head: Language, tail: Language];
  readonly choices?: readonly Language[];
  after(byte: number): Language;
}

type Derive = (byte: number) => Language;

/** A text's UTF-8, a byte to a character. */
export const bytesOf = (text: string): string => binary(new TextEncoder().encode(text));

export function binary(bytes: Uint8Array): string {
  let text = "";
  for (const byte of bytes) text += String.fromCharCode(byte);
  return text;
}

class Expression implements Language {
  private derivatives: (Language | undefined)[] | undefined;

  constructor(
    readonly id: number,
    readonly shortest: string | undefined,
    private readonly derive: Derive,
    readonly parts?: readonly [Language, Language],
    readonly choices?: readonly Language[],
  ) {}

  after(byte: number): Language {
    this.derivatives ??= new Array(256);
    this.derivatives[byte] ??= this.derive(byte);
    return this.derivatives[byte];
  }
}

/** The language with no members, and the one with only the empty text. */
export const NOTHING: Language = /* @__PURE__ */ new Expression(0, undefined, () => NOTHING);
export const EMPTY: Language = /* @__PURE__ */ new Expression(1, "", () => NOTHING);

/** Makes languages, each once. They live as long as it does. */
export class Grammar {
  private readonly known = new Map<string, Language>();
  private count = 2;

  /** The language of this name, which is made if it is new. */
  named(name: string, make: () => Language): Language {
    const language = this.known.get(name) ?? make();
    this.known.set(name, language);
    return language;
  }

  /** A language given by its derivatives. `shortest` must be a member. */
  custom(shortest: string | undefined, derive: Derive): Language {
    return shortest === undefined ? NOTHING : new Expression(this.count++, shortest, derive);
  }

  /** A language that is built when it is first needed, and so may contain itself, though not at its start. */
  lazy(name: string, shortest: string | undefined, build: () => Language): Language {
    return this.named(name, () => {
      let built: Language | undefined;
      return this.custom(shortest, (byte) => {
        built ??= build();
        return built.after(byte);
      });
    });
  }

  /** One byte from `low` to `high`. */
  range(low: number, high: number): Language {
    return this.named(`${low}-${high}`, () =>
      this.custom(String.fromCharCode(low), (byte) => (byte >= low && byte <= high ? EMPTY : NOTHING)),
    );
  }

  /** One of these ASCII characters. */
  oneOf(characters: string): Language {
    return this.choice(Array.from(characters, (character) => this.literal(character)));
  }

  /** Just these bytes. */
  literal(bytes: string): Language {
    if (bytes === "") return EMPTY;
    return this.named(`=${bytes}`, () =>
      this.custom(bytes, (byte) => (byte === bytes.charCodeAt(0) ? this.literal(bytes.slice(1)) : NOTHING)),
    );
  }

  sequence(...languages: Language[]): Language {
    return languages.reduceRight((tail, head) => this.pair(head, tail), EMPTY);
  }

  /** Sequences with the same head are joined, which keeps the readings of an ambiguous text from multiplying. */
  choice(languages: readonly Language[]): Language {
    const live = languages.filter((language) => language !== NOTHING);
    if (live.length <= 1) return live[0] ?? NOTHING;
    const tails = new Map<Language, Language[]>();
    for (const language of new Set(live.flatMap((each) => each.choices ?? each))) {
      const [head, tail] = language.parts ?? [language, EMPTY];
      tails.set(head, [...(tails.get(head) ?? []), tail]);
    }
    const choices = [...tails].map(([head, rest]) => this.pair(head, this.choice(rest))).sort((a, b) => a.id - b.id);
    if (choices.length === 1) return choices[0];
    return this.named(choices.map(({ id }) => id).join("|"), () => {
      const derive: Derive = (byte) => this.choice(choices.map((each) => each.after(byte)));
      return new Expression(
        this.count++,
        shortestOf(choices.map(({ shortest }) => shortest)),
        derive,
        undefined,
        choices,
      );
    });
  }

  private pair(head: Language, tail: Language): Language {
    if (head === NOTHING || tail === NOTHING) return NOTHING;
    if (head === EMPTY) return tail;
    if (tail === EMPTY) return head;
    if (head.parts) return this.pair(head.parts[0], this.pair(head.parts[1], tail));
    return this.named(`${head.id} ${tail.id}`, () => {
      const derive: Derive = (byte) =>
        this.choice([this.pair(head.after(byte), tail), head.shortest === "" ? tail.after(byte) : NOTHING]);
      return new Expression(this.count++, `${head.shortest}${tail.shortest}`, derive, [head, tail]);
    });
  }
}

export function shortestOf(texts: readonly (string | undefined)[]): string | undefined {
  let shortest: string | undefined;
  for (const text of texts) if (text !== undefined && text.length < (shortest?.length ?? Infinity)) shortest = text;
  return shortest;
}
