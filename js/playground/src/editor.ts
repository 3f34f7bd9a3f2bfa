// What the page does to its text boxes.

/** Lines count from 1. */
export function lineOf(editor: HTMLTextAreaElement, line: number): string {
  return editor.value.split("\n")[line - 1] ?? "";
}

/** Selects a line, and scrolls both the box and the page to it. */
export function goToLine(editor: HTMLTextAreaElement, line: number): void {
  const before = editor.value.split("\n").slice(0, line - 1);
  const start = before.reduce((length, text) => length + text.length + 1, 0);
  editor.focus({ preventScroll: true });
  editor.setSelectionRange(start, start + lineOf(editor, line).length);
  // Lines do not wrap, so all have the same height.
  const { lineHeight, paddingTop } = getComputedStyle(editor);
  const middle = parseFloat(paddingTop) + (before.length + 0.5) * parseFloat(lineHeight);
  editor.scrollTo(0, middle - editor.clientHeight / 2);
  scrollBy(0, editor.getBoundingClientRect().top + middle - editor.scrollTop - innerHeight / 2);
}

/** Adds YAML documents, which start with `---`, on a line of their own at the end. */
export function appendDocuments(editor: HTMLTextAreaElement, documents: string): void {
  const { length } = editor.value;
  const text = length === 0 || editor.value.endsWith("\n") ? documents : `\n${documents}`;
  editor.focus({ preventScroll: true });
  editor.setSelectionRange(length, length);
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- nothing else makes an edit that Undo takes back
  if (!document.execCommand("insertText", false, text)) {
    replaceValue(editor, editor.value + text);
    editor.dispatchEvent(new Event("input", { bubbles: true }));
  }
  editor.scrollTo(0, editor.scrollHeight);
}

/** Undo would apply earlier edits to the new text. Taking the box out of the page makes the browser forget them. */
export function replaceValue(field: HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement, value: string): void {
  field.value = value;
  field.parentNode?.insertBefore(field, field.nextSibling);
}

/** Pasted where the caret happens to be, whole documents would join a line or cut another document in two. */
export function pasteDocumentsAtEnd(editor: HTMLTextAreaElement): void {
  editor.addEventListener("beforeinput", (event) => {
    const { selectionStart, selectionEnd, value } = editor;
    const isOnLastEmptyLine = selectionStart === value.length && /(^|\n)$/.test(value.slice(-1));
    if (event.data && /^---\r?\n./.test(event.data) && selectionStart === selectionEnd && !isOnLastEmptyLine) {
      event.preventDefault();
      appendDocuments(editor, event.data);
    }
  });
}
