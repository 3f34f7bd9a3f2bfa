import type * as Package from "../../package/dist/browser.js";
import { element } from "./dom.js";
import { Drafts } from "./drafts.js";
import { appendDocuments, pasteDocumentsAtEnd, replaceValue } from "./editor.js";
import { FIELDS, OPERATOR, type Values } from "./examples.js";
import { showExplanation, showInputError, showMissingRequester, showVerdict } from "./view.js";

const example = element("example", HTMLSelectElement);
const manifests = element("manifests", HTMLTextAreaElement);
const fix = element("fix", HTMLElement);
const details = element("details", HTMLElement);
const fields = {
  user: element("user", HTMLInputElement),
  mode: element("mode", HTMLSelectElement),
  groups: element("groups", HTMLInputElement),
  subresource: element("subresource", HTMLInputElement),
  object: element("object", HTMLTextAreaElement),
  oldObject: element("oldObject", HTMLTextAreaElement),
  manifests,
};
const drafts = new Drafts();
let policy: typeof Package | undefined;

function readForm(): Values {
  return Object.fromEntries(FIELDS.map((id) => [id, fields[id].value])) as Values;
}

/** Brings the form, the menu and the verdict into line with the selected example or draft. */
function refresh(): void {
  const values = drafts.values ?? readForm();
  // Setting a value moves the caret, even if the text is the same.
  for (const id of FIELDS.filter((id) => fields[id].value !== values[id])) {
    replaceValue(fields[id], values[id]);
  }
  example.append(...drafts.titles.slice(example.length).map((title) => new Option(title)));
  example.selectedIndex = drafts.selected;
  element("kept", HTMLElement).hidden = drafts.setAside === undefined;
  element("unsaved", HTMLElement).hidden = drafts.isSaved;
  if (policy) {
    decide(policy, values);
  }
}

function decide({ explain, ManifestError }: typeof Package, { mode, ...values }: Values): void {
  try {
    const explanation = explain({
      ...values,
      user: values.user.trim(),
      groups: values.groups.split(",").map((group) => group.trim()).filter(Boolean),
      subresource: values.subresource.trim(),
      settings: { blockOwnerDeletion: mode as Package.Settings["blockOwnerDeletion"] },
    });
    if (explanation.requester === "") {
      showMissingRequester(explanation.serviceAccounts);
    } else {
      showExplanation(explanation);
    }
  } catch (error) {
    if (error instanceof ManifestError) {
      showInputError(error);
    } else {
      showVerdict("Could not decide", "no", [String(error)]);
    }
  }
}

/** An AdmissionReview names its requester, so the examples' requester makes way when one is pasted. */
function withOwnRequester(values: Values): Values {
  const isReview = (object = ""): boolean => /\buserInfo["']?\s*:/.test(object);
  const isPasted = isReview(values.object) && !isReview(drafts.values?.object);
  return isPasted && values.user === OPERATOR ? { ...values, user: "" } : values;
}

/** On a slow connection the form can be used before this script runs. */
function keepEarlyInput(): void {
  const isEdited = (id: keyof Values): boolean => (id === "mode" ? fields.mode.selectedIndex > 0 : fields[id].value !== "");
  const edited = FIELDS.filter(isEdited).map((id): [string, string] => [id, fields[id].value]);
  if (edited.length > 0) {
    drafts.add({ ...readForm(), ...drafts.values, ...Object.fromEntries(edited) });
  }
}

async function copyFix(): Promise<string> {
  try {
    await navigator.clipboard.writeText(fix.textContent);
    return "Copied";
  } catch {
    getSelection()?.selectAllChildren(fix);
    return "Selected: copy it with the keyboard";
  }
}

function onClick(id: string, listener: (event: MouseEvent) => void): void {
  element(id, HTMLElement).addEventListener("click", listener);
}

element("scenario", HTMLFormElement).addEventListener("input", ({ target }) => {
  if (target === example) {
    drafts.select(example.selectedIndex);
  } else {
    drafts.edit(withOwnRequester(readForm()));
  }
  refresh();
});
pasteDocumentsAtEnd(manifests);
// These three buttons vanish when used, and the keyboard needs somewhere to be.
onClick("restore", () => {
  drafts.select(drafts.setAside ?? drafts.selected);
  refresh();
  example.focus();
});
onClick("add", () => {
  appendDocuments(manifests, fix.textContent);
  details.focus({ preventScroll: true });
});
onClick("accounts", ({ target }) => {
  if (target instanceof HTMLButtonElement) {
    drafts.edit({ ...readForm(), user: target.value });
    refresh();
    details.focus({ preventScroll: true });
  }
});
onClick("copy", () => {
  void copyFix().then((outcome) => (element("copied", HTMLElement).textContent = outcome));
});
onClick("show-details", () => {
  details.scrollIntoView();
  details.focus({ preventScroll: true });
});
// Some browsers empty a form without autocomplete when Back returns to it.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) {
    refresh();
  }
});
addEventListener("beforeunload", (event) => {
  if (!drafts.isSaved) {
    event.preventDefault();
  }
});

keepEarlyInput();
refresh();
showVerdict("Loading…", "caution", ["The policy is still loading. You can start typing."]);
try {
  policy = await import("../../package/dist/browser.js");
  refresh();
} catch (error) {
  showVerdict("Could not load the policy", "no", [
    "Its WebAssembly module did not load. Check that this browser allows WebAssembly, and reload the page: your input is kept.",
    String(error),
  ]);
}
