// Shows a result. Everything goes in as text, never as markup.
import type { Explanation } from "../../package/dist/index.js";

export function element<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) {
    throw new Error(`the page has no ${id}`);
  }
  return found;
}

function make(tag: string, text: string, className = ""): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function fill(id: string, children: (HTMLElement | string)[]): void {
  element(id, HTMLElement).replaceChildren(...children);
  document.getElementById(`${id}-section`)?.toggleAttribute("hidden", children.length === 0);
}

export function showVerdict(verdict: string, tone: string, messages: string[]): void {
  Object.assign(element("verdict", HTMLElement), { textContent: verdict, className: tone });
  fill("messages", messages.map((message) => make("li", message)));
  for (const id of ["diff", "reviews", "fix", "copied"]) {
    fill(id, []);
  }
}

function reviewItem({ user, resourceAttributes, allowed }: Explanation["reviews"][number]): HTMLElement {
  const { verb, group, resource, subresource, namespace, name } = resourceAttributes;
  const what = [[resource, group].filter(Boolean).join("."), subresource].filter(Boolean).join("/");
  const where = namespace ? `in ${namespace}` : "cluster-wide";
  const item = make("li", `May ${user} ${verb} ${what} ${name ? `"${name}" ` : ""}${where}? `);
  item.append(allowed ? make("strong", "Yes", "yes") : make("strong", "No", "no"));
  return item;
}

export function showExplanation({ response, reviews, diff, fix, skipped }: Explanation): void {
  const warnings = (response.warnings ?? []).map((warning) => `Warning: ${warning}`);
  const notes = skipped.map((line) => `RBAC and CRDs, line ${line}: skipped, since it has no apiVersion and kind.`);
  const messages = [...(response.status ? [response.status.message] : []), ...warnings, ...notes];
  if (!response.allowed) {
    showVerdict("Refused", "no", messages);
  } else if (warnings.length > 0) {
    showVerdict(response.patch ? "Admitted after repair" : "Admitted with a warning", "caution", messages);
  } else {
    showVerdict("Admitted", "yes", messages);
  }
  const tones: Record<string, string> = { "-": "no", "+": "yes" };
  fill("diff", diff.map((line) => make("span", line, tones[line.charAt(0)])));
  fill("reviews", reviews.map(reviewItem));
  fill("fix", fix ? [fix] : []);
}
