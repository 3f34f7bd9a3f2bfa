// Shows a result.
import type { Explanation, ManifestError, Review } from "../../package/dist/index.js";
import { element, fill, make } from "./dom.js";
import { goToLine, lineOf } from "./editor.js";

type Tone = "yes" | "no" | "caution";

/** By the id of the box, which is also its key in a `Scenario`. */
const LABELS = new Map([
  ["object", "Object"],
  ["oldObject", "Old object"],
  ["manifests", "RBAC and CRDs"],
]);
const MAX_ACCOUNTS = 8;
const MAX_EXCERPT = 200;

const showLine = element("show-line", HTMLButtonElement);

export function showVerdict(verdict: string, tone: Tone, messages: (string | HTMLElement)[]): void {
  const heading = element("verdict", HTMLElement);
  const items = messages.map((message) => (typeof message === "string" ? make("li", message) : message));
  Object.assign(heading, { textContent: verdict, className: tone });
  heading.parentElement?.setAttribute("data-gist", items[0]?.textContent ?? "");
  fill("messages", items);
  for (const id of ["accounts", "diff", "reviews", "fix", "fix-caveat", "copied", "hints"]) {
    fill(id, []);
  }
  for (const id of LABELS.keys()) {
    element(id, HTMLElement).ariaInvalid = null;
  }
  showLine.hidden = true;
  element("result", HTMLElement).scrollTop = 0;
}

export function showInputError({ input, line, reason, message }: ManifestError): void {
  if (!LABELS.has(input)) {
    showVerdict("Could not decide", "no", [message]);
    return;
  }
  const editor = element(input, HTMLTextAreaElement);
  const excerpt = make("li", lineOf(editor, line).trim().slice(0, MAX_EXCERPT), "excerpt");
  showVerdict("Cannot read the input", "no", [placed({ input, line, message: reason }), excerpt]);
  editor.ariaInvalid = "true";
  showLine.hidden = false;
  showLine.onclick = (): void => {
    goToLine(editor, line);
  };
}

export function showMissingRequester(accounts: string[]): void {
  showVerdict("Name a requester", "caution", ["A ServiceAccount's user name is system:serviceaccount:NAMESPACE:NAME."]);
  offer(accounts);
}

export function showExplanation(explanation: Explanation): void {
  const { accountHint, diff, fix, requester, reviews, serviceAccounts } = explanation;
  showVerdict(...verdictOf(explanation), messagesOf(explanation));
  offer((accountHint?.accounts ?? serviceAccounts).filter((account) => account !== requester));
  const tones: Record<string, string> = { "-": "no", "+": "yes" };
  fill("diff", diff.map((line) => make("span", line, tones[line.charAt(0)])));

  // Once the alternative is granted, the narrower permissions of that user are no longer missing.
  const unrestricted = reviews.filter((it) => it.purpose === "alternative" && it.allowed);
  const isMoot = ({ user, allowed, resourceAttributes }: Review): boolean =>
    !allowed && resourceAttributes.subresource === "finalizers" && unrestricted.some((it) => it.user === user);
  const decides = (it: Review): boolean => unrestricted.includes(it) || (it.purpose === "required" && !isMoot(it));
  fill("reviews", reviews.filter(decides).map((it) => reviewItem(it, it.allowed ? "yes" : "no")));
  fill("hints", reviews.filter((it) => !decides(it)).map((it) => reviewItem(it, "")));
  fill("fix", fix ? [fix] : []);
  const advice = accountHint?.accounts.length ? "above, choose it first" : "instead, type its full user name first";
  fill("fix-caveat", accountHint && fix ? [`This grants to the requester exactly as typed. If you meant a ServiceAccount ${advice}.`] : []);
}

function verdictOf({ response, reason, warnings, accountHint, assumesNamespace, hasSlip }: Explanation): [string, Tone] {
  if (!response.allowed) {
    return ["Refused", "no"];
  } else if (response.patch) {
    return ["Admitted after repair", "caution"];
  } else if (warnings.length > 0 || response.warnings?.length) {
    return ["Admitted with a warning", "caution"];
  } else if (hasSlip) {
    return ["Admitted, but check the input", "caution"];
  } else if (reason) {
    return ["Admitted, with nothing to check", "caution"];
  } else if (assumesNamespace) {
    return ["Admitted, if the namespaces are as assumed", "caution"];
  }
  return accountHint ? ["Admitted as a User", "caution"] : ["Admitted", "yes"];
}

function messagesOf(explanation: Explanation): (string | HTMLElement)[] {
  const { response, reason, notes, skipped, undefinedKinds, accountHint } = explanation;
  const warnings = [...(response.warnings ?? []), ...explanation.warnings.map(({ message }) => message)];
  const isPermitted = response.allowed && !reason && warnings.length === 0;
  const cautions = [
    ...(accountHint ? [`Check the requester: ${accountHint.message}`] : []),
    ...undefinedKinds.map(
      (kind) => `This page does not know the kind ${kind}. Paste its CustomResourceDefinition (CRD) into RBAC and CRDs.`,
    ),
  ];
  return [
    ...cautions.map((caution) => make("li", caution, "caution")),
    ...(response.status ? [response.status.message] : []),
    ...(reason ? [`${reason.charAt(0).toUpperCase()}${reason.slice(1)}.`] : []),
    ...(isPermitted ? ["Every permission that the policy asks for is granted."] : []),
    ...warnings.map((warning) => `Warning: ${warning}`),
    ...notes.map(placed),
    ...skipped.map((line) => placed({ input: "manifests", line, message: "skipped, since it has no apiVersion and kind." })),
  ];
}

function placed({ input, line, message }: Explanation["notes"][number]): string {
  return input && line ? `${LABELS.get(input) ?? input}, line ${line}: ${message}` : message;
}

function offer(accounts: string[]): void {
  const buttons = accounts.slice(0, MAX_ACCOUNTS).map((value) => Object.assign(make("button", value), { value }));
  const more = accounts.length - buttons.length;
  fill("accounts", more > 0 ? [...buttons, `and ${more} more: type a name to find it`] : buttons);
}

function reviewItem({ user, resourceAttributes, allowed }: Review, tone: Tone | ""): HTMLElement {
  const { verb, group, resource, subresource, namespace, name } = resourceAttributes;
  const what = [[resource, group].filter(Boolean).join("."), subresource].filter(Boolean).join("/");
  const where = namespace ? `in ${namespace}` : "cluster-wide";
  const item = make("li", `May ${user} ${verb} ${what} ${name ? `"${name}" ` : ""}${where}? `);
  item.append(make(tone ? "strong" : "span", allowed ? "Yes" : "No", tone));
  return item;
}
