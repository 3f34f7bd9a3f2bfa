import { explain, ManifestError, type Settings } from "../../package/dist/browser.js";
import { EXAMPLES } from "./examples.js";
import { element, showExplanation, showVerdict } from "./view.js";

const example = element("example", HTMLSelectElement);
const mode = element("mode", HTMLSelectElement);
const user = element("user", HTMLInputElement);
const groups = element("groups", HTMLInputElement);
const subresource = element("subresource", HTMLInputElement);
const object = element("object", HTMLTextAreaElement);
const oldObject = element("oldObject", HTMLTextAreaElement);
const manifests = element("manifests", HTMLTextAreaElement);
const showLine = element("show-line", HTMLButtonElement);
const fix = element("fix", HTMLElement);
const editors = new Map([
  [object, "Object"],
  [oldObject, "Old object"],
  [manifests, "RBAC and CRDs"],
]);

function decide(): void {
  showLine.hidden = true;
  for (const editor of editors.keys()) {
    editor.ariaInvalid = null;
  }
  if (user.value.trim() === "") {
    showVerdict("Name a requester", "caution", []);
    return;
  }
  try {
    showExplanation(
      explain({
        object: object.value,
        oldObject: oldObject.value,
        manifests: manifests.value,
        user: user.value.trim(),
        groups: groups.value.split(",").map((group) => group.trim()).filter(Boolean),
        subresource: subresource.value.trim(),
        settings: { blockOwnerDeletion: mode.value as Settings["blockOwnerDeletion"] },
      }),
    );
  } catch (error) {
    showError(error);
  }
}

function showError(error: unknown): void {
  const [editor, label] = [...editors].find(([{ id }]) => error instanceof ManifestError && id === error.input) ?? [];
  if (!(error instanceof ManifestError && editor && label)) {
    showVerdict("Could not decide", "no", [String(error)]);
    return;
  }
  const lines = editor.value.split("\n");
  const line = lines[error.line - 1] ?? "";
  showVerdict("Cannot read the input", "no", [`${label}, line ${error.line}: ${error.reason}`, line.trim()]);
  editor.ariaInvalid = "true";
  showLine.hidden = false;
  showLine.onclick = (): void => {
    const start = lines.slice(0, error.line - 1).reduce((length, before) => length + before.length + 1, 0);
    editor.setSelectionRange(start, start + line.length);
    editor.focus();
  };
}

function loadExample(): void {
  const chosen = EXAMPLES[example.selectedIndex];
  if (chosen) {
    user.value = chosen.user;
    mode.value = chosen.mode;
    object.value = chosen.object;
    oldObject.value = chosen.oldObject ?? "";
    manifests.value = chosen.manifests;
    groups.value = subresource.value = "";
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

example.append(...EXAMPLES.map(({ title }) => new Option(title)));
// This runs before the event reaches the form, which then decides.
example.addEventListener("input", loadExample);
element("scenario", HTMLFormElement).addEventListener("input", decide);
element("copy", HTMLButtonElement).addEventListener("click", () => {
  void copyFix().then((outcome) => (element("copied", HTMLElement).textContent = outcome));
});
element("add", HTMLButtonElement).addEventListener("click", () => {
  manifests.value = `${manifests.value.trimEnd()}\n${fix.textContent}`;
  decide();
  // The button is gone now, and the keyboard needs somewhere to be.
  manifests.focus({ preventScroll: true });
});

loadExample();
decide();
