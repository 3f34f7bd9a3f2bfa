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
  editor.value += editor.value === "" || editor.value.endsWith("\n") ? documents : `\n${documents}`;
  editor.scrollTo(0, editor.scrollHeight);
  editor.dispatchEvent(new Event("input", { bubbles: true }));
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
