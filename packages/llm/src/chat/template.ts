// Renders a chat template, and tells which control tokens in the result are the template's own.
//
// Escaping the messages cannot do that, since a template may trim, join or replace their parts into a control token's
// spelling. So it is the template that is marked: each control token in its literals becomes a number that no message
// can guess. Whatever else the result spells is plain text.
import { Template } from "@huggingface/jinja";
import { flag, readOptions, show } from "@weft/tensor/extend";
import { ChatTemplateError } from "../errors.js";
import { isObject, type JsonObject } from "../json.js";
import type { SpecialTokens } from "../tokenizer/special.js";
import { isControl, type Vocabulary } from "../tokenizer/vocabulary.js";
import { literalsOf } from "./literals.js";

/** One turn of a conversation. A template may read other fields too, such as `tool_calls`. */
export interface ChatMessage {
  readonly role: string;
  readonly content?: string | readonly unknown[] | null;
  readonly [field: string]: unknown;
}

/** The options of `encodeChat`. */
export interface ChatOptions {
  /** Whether to end with the opening of the assistant's turn. True unless given. */
  readonly addGenerationPrompt?: boolean;
  /** A template in Jinja, in place of the model's own. */
  readonly template?: string;
  /** More for the template to read, such as `tools` or `enable_thinking`. Like the messages, they are plain text. */
  readonly variables?: Readonly<Record<string, unknown>>;
}

const NAME = "encodeChat";

/** Checks the arguments of `encodeChat`, and gives all that the template is to read. */
export function readChat(
  messages: readonly ChatMessage[],
  options?: ChatOptions,
): { template?: string; variables: JsonObject } {
  const {
    addGenerationPrompt = true,
    template,
    variables = {},
  } = readOptions(NAME, options, ["addGenerationPrompt", "template", "variables"]);
  if (!Array.isArray(messages))
    throw new TypeError(`${NAME}: expected an array of messages, but got ${show(messages)}`);
  for (const [i, message] of messages.entries()) {
    const { role, content, tool_calls: calls } = isObject(message) ? message : Object();
    if (typeof role !== "string" || !(typeof content === "string" || Array.isArray(content) || (calls && !content)))
      throw new TypeError(
        `${NAME}: message ${i} must have a role and a content, both strings, but is ${show(message)}`,
      );
  }
  if (template !== undefined && typeof template !== "string")
    throw new TypeError(`${NAME}: template must be a string, but is ${show(template)}`);
  if (!isObject(variables)) throw new TypeError(`${NAME}: variables must be an object, but is ${show(variables)}`);
  return {
    template,
    variables: {
      ...variables,
      messages,
      add_generation_prompt: flag(NAME, "addGenerationPrompt", addGenerationPrompt),
    },
  };
}

/** What a mark stands for: a whole control token, or the place in a literal where one may begin. */
type Mark = { readonly kind: "token"; readonly id: number } | { readonly kind: "opening" };

/** A mark is all digits, which no filter changes: a secret, and its place in the list of marks. */
const INDEX_DIGITS = 6;

/** The value with "?" for each character of its text. Roles and types, which choose among a template's forms, are kept. */
function blanked(value: unknown, key?: string): unknown {
  if (typeof value === "string")
    return (key === "role" || key === "type") && /^\w+$/.test(value) ? value : value.replace(/\S/g, "?");
  if (Array.isArray(value)) return value.map((item) => blanked(item));
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([name, item]) => [name, blanked(item, name)]))
    : value;
}

export class ChatTemplate {
  private readonly secret = Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) =>
    String(word).padStart(10, "0"),
  ).join("");
  private readonly marks: Mark[] = [];
  private readonly template: Template;
  private readonly tokenVariables: JsonObject;

  constructor(
    readonly source: string,
    private readonly vocabulary: Vocabulary,
    private readonly specials: SpecialTokens,
  ) {
    const { tokens, types, bos, eos } = vocabulary;
    try {
      this.template = new Template(source);
    } catch (cause) {
      throw new ChatTemplateError(`${NAME}: the chat template is not valid Jinja: ${Object(cause).message}`, { cause });
    }
    // A mark before white space would keep it from being trimmed.
    const controls = tokens.filter((token, id) => isControl(types[id]) && /^\S/.test(token));
    const openings = new Set(
      controls.flatMap((token) => Array.from({ length: token.length - 1 }, (_, i) => token.slice(0, i + 1))),
    );
    const longest = controls.reduce((length, token) => Math.max(length, token.length), 0);
    for (const { literal, isPattern } of literalsOf(this.template.parsed)) {
      const text = this.markTokens(literal.value);
      let start = isPattern ? text.length : Math.max(text.length - longest, 0);
      while (start < text.length && !openings.has(text.slice(start))) start++;
      literal.value =
        start < text.length ? text.slice(0, start) + this.mark({ kind: "opening" }) + text.slice(start) : text;
    }
    const spell = (id: number | undefined): string => (id === undefined ? "" : this.markTokens(tokens[id]));
    this.tokenVariables = { bos_token: spell(bos), eos_token: spell(eos) };
  }

  /** The text, and the template's control tokens by where they begin in it. */
  render(variables: JsonObject): { text: string; controls: Map<number, number> } {
    const { text, controls, assembled } = this.unmark(this.run(variables));
    // A template may assemble a token, as in "<|" + role + "|>". It is its own if it does so without the messages' text.
    const own = assembled.length > 0 ? this.unmark(this.run(blanked(variables))).assembled : [];
    for (const { mark, id, start } of assembled) {
      if (own.some((other) => other.mark === mark && other.id === id)) controls.set(start, id);
    }
    return { text, controls };
  }

  private mark(mark: Mark): string {
    // Equal tokens get equal marks, since the template may compare them.
    const known =
      mark.kind === "token" ? this.marks.findIndex((other) => other.kind === "token" && other.id === mark.id) : -1;
    return this.secret + String(known < 0 ? this.marks.push(mark) - 1 : known).padStart(INDEX_DIGITS, "0");
  }

  private markTokens(text: string): string {
    const { tokens, types } = this.vocabulary;
    let marked = "";
    let done = 0;
    for (const { id, start } of this.specials.find(text, () => true)) {
      if (!isControl(types[id])) continue;
      // The token may have swallowed spaces, which are kept here and swallowed again later.
      const at = text.indexOf(tokens[id], start);
      marked += text.slice(done, at) + this.mark({ kind: "token", id });
      done = at + tokens[id].length;
    }
    return marked + text.slice(done);
  }

  private run(variables: unknown): string {
    try {
      return this.template.render({ ...Object(variables), ...this.tokenVariables });
    } catch (cause) {
      const { text } = this.unmark(String(Object(cause).message));
      throw new ChatTemplateError(`${NAME}: the chat template failed: ${text}`, { cause });
    }
  }

  /** The text without its marks, the whole tokens that they stood for, and the tokens that begin at an opening. */
  private unmark(marked: string): {
    text: string;
    controls: Map<number, number>;
    assembled: { mark: Mark; id: number; start: number }[];
  } {
    const controls = new Map<number, number>();
    const openings = new Map<number, Mark>();
    const [first, ...parts] = marked.split(this.secret);
    let text = first;
    for (const part of parts) {
      const mark: Mark | undefined = this.marks[Number(part.slice(0, INDEX_DIGITS))];
      if (mark?.kind === "token") {
        controls.set(text.length, mark.id);
        text += this.vocabulary.tokens[mark.id];
      } else if (mark) openings.set(text.length, mark);
      text += part.slice(INDEX_DIGITS);
    }
    const assembled: { mark: Mark; id: number; start: number }[] = [];
    for (const [start, mark] of openings) {
      const id = this.specials.controlAt(text, start);
      if (id !== undefined) assembled.push({ mark, id, start });
    }
    return { text, controls, assembled };
  }
}
