// Everything goes into the page as text, never as markup.

export function element<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) {
    throw new Error(`the page has no ${id}`);
  }
  return found;
}

/** Escapes controls, non-characters, and the marks that hide or reorder text, as `ownerrefs` does. */
export function visible(text: string): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Noncharacter_Code_Point}]/gu, (hidden) => hidden.replace(/[^]/g, escape));
}

export function make(tag: string, text: string, className = ""): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent: visible(text), className });
}

/** Replaces the children of `id`, and hides the section `<id>-section` if there are none. */
export function fill(id: string, children: (HTMLElement | string)[]): void {
  element(id, HTMLElement).replaceChildren(...children);
  document.getElementById(`${id}-section`)?.toggleAttribute("hidden", children.length === 0);
}
