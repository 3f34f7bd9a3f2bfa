// What the user has entered. Editing an example makes a draft of it, and no example overwrites a draft.
// Manifests may be private, so drafts go into sessionStorage, which belongs to this tab alone.
import { EXAMPLES, FIELDS, type Values } from "./examples.js";

const KEY = "owner-references-policy-playground";

function isValues(candidate: unknown): candidate is Values {
  return FIELDS.every((field) => typeof (Object(candidate) as Record<string, unknown>)[field] === "string");
}

/** How much of an example's text a draft may drop, and still count as that example. */
const MOST_DROPPED = 0.3;

function resembles(text: string, example: string): boolean {
  const [kept, lines] = [new Set(text.split("\n")), example.split("\n")];
  return lines.filter((line) => !kept.has(line)).length <= lines.length * MOST_DROPPED;
}

/** Whether a draft holds more than an example with another requester, another mode, a fix added or a few lines changed. */
function isOwn(values: Values | undefined): boolean {
  const isBasedOn = (example: Values): boolean =>
    (["object", "oldObject", "manifests"] as const).every((field) => resembles(values?.[field] ?? "", example[field]));
  return values !== undefined && !EXAMPLES.some(isBasedOn);
}

export class Drafts {
  /** An index into `titles`. */
  selected = 0;
  /** Whether a reload would bring everything back. */
  isSaved = true;
  #drafts: Values[] = [];
  #lastEdited = 0;

  constructor() {
    try {
      const saved = JSON.parse(sessionStorage.getItem(KEY) ?? "{}") as Record<string, unknown>;
      this.#drafts = Array.isArray(saved.drafts) ? saved.drafts.filter(isValues) : [];
      const known = (index: unknown): number | undefined => [...this.titles.keys()].find((entry) => entry === index);
      this.selected = known(saved.selected) ?? 0;
      this.#lastEdited = known(saved.lastEdited) ?? this.titles.length - 1;
    } catch {
      // Storage is switched off, or holds something else. The first edit will tell which.
    }
  }

  /** The examples, and then the drafts. */
  get titles(): string[] {
    return [...EXAMPLES.map(({ title }) => title), ...this.#drafts.map((_, index) => `Your input ${index + 1}`)];
  }

  get values(): Values | undefined {
    return [...EXAMPLES, ...this.#drafts][this.selected];
  }

  /** The draft to go back to, while an example is shown in its place. */
  get setAside(): number | undefined {
    const draft = this.#drafts[this.#lastEdited - EXAMPLES.length];
    if (!draft || EXAMPLES.some((example) => FIELDS.every((field) => example[field] === draft[field]))) {
      return undefined;
    }
    return this.selected === this.#lastEdited || isOwn(this.values) ? undefined : this.#lastEdited;
  }

  select(index: number): void {
    this.selected = index;
    this.#save();
  }

  edit(values: Values): void {
    if (this.selected < EXAMPLES.length) {
      this.add(values);
    } else {
      this.#drafts[this.selected - EXAMPLES.length] = values;
      this.#noteEdit();
    }
  }

  add(values: Values): void {
    this.selected = EXAMPLES.length + this.#drafts.push(values) - 1;
    this.#noteEdit();
  }

  /** Trying something out on an example does not take the place of the user's own input. */
  #noteEdit(): void {
    if (isOwn(this.values) || !isOwn(this.#drafts[this.#lastEdited - EXAMPLES.length])) {
      this.#lastEdited = this.selected;
    }
    this.#save();
  }

  #save(): void {
    try {
      sessionStorage.setItem(KEY, JSON.stringify({ drafts: this.#drafts, selected: this.selected, lastEdited: this.#lastEdited }));
      this.isSaved = true;
    } catch {
      this.isSaved = this.#drafts.length === 0;
    }
  }
}
