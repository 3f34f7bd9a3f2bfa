// The built page, in headless Chromium. SCREENSHOT=file also saves a picture of it.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { after, afterEach, before, beforeEach, test } from "node:test";

import { chromium } from "playwright-core";

let server, address, browser, page, problems;

before(async () => {
  server = spawn(process.execPath, ["playground/dist/serve.js", "../dist/playground", "0"]);
  address = String((await once(server.stdout, "data"))[0]).trim();
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});

after(async () => {
  server.kill();
  await browser?.close();
});

beforeEach(async () => {
  problems = [];
  page = await browser.newPage({ viewport: { width: 1280, height: 1000 }, permissions: ["clipboard-read", "clipboard-write"] });
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  await page.goto(address);
  await verdictIs("Refused");
  page.on("request", (request) => problems.push(`the page requested ${request.url()}`));
});

afterEach(async () => {
  await page.close();
  assert.deepEqual(problems, []);
});

const verdictIs = (name) => page.getByRole("heading", { name, exact: true }).waitFor();
const editor = (name) => page.getByRole("textbox", { name, exact: true });

async function tabTo(id) {
  for (let presses = 0; presses < 20; presses++) {
    await page.keyboard.press("Tab");
    if (await page.evaluate((id) => document.activeElement.id === id, id)) return;
  }
  assert.fail(`Tab does not reach ${id}`);
}

test("by keyboard, from a refusal through the printed fix to admission", async () => {
  assert.match(await page.innerText("#messages"), /may not block the deletion of Database "main"/);
  assert.match(await page.innerText("#reviews li"), /update databases.example.com\/finalizers "main" in db\? No$/);
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  await tabTo("copy");
  await page.keyboard.press("Enter");
  await page.getByText("Copied").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), await page.textContent("#fix"));
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Control+End");
  await page.keyboard.press("Control+V");
  await verdictIs("Admitted");
  assert.match(await page.innerText("#reviews"), /\? Yes$/);
});

test("each example has its outcome, and its fix cures it", async () => {
  const outcomes = ["Refused", "Admitted after repair", "Refused", "Refused", "Admitted with a warning"];
  assert.equal(await page.locator("#example option").count(), outcomes.length);
  for (const [index, outcome] of outcomes.entries()) {
    await page.selectOption("#example", { index });
    await verdictIs(outcome);
    await page.getByRole("button", { name: "Add to RBAC and CRDs" }).click();
    await verdictIs("Admitted");
  }
});

test("a repair is shown as a diff, and markup in a name stays text", async () => {
  const markup = "<img src=x onerror=alert(1)><b>bold</b>";
  await editor("Object").fill((await editor("Object").inputValue()).replaceAll("name: main", `name: '${markup}'`));
  await editor("Requester").fill(markup);
  await page.selectOption("#mode", "mutate");
  await verdictIs("Admitted after repair");
  assert.match(await page.innerText("#diff"), /- blockOwnerDeletion: true\n\+ blockOwnerDeletion: false$/);
  for (const id of ["#messages", "#reviews", "#diff", "#fix"]) {
    assert.ok((await page.innerText(id)).includes(markup), id);
  }
  assert.equal(await page.locator("img, b").count(), 0);
});

test("a YAML error shows its line", async () => {
  await editor("RBAC and CRDs").fill("a: 1\nb: 2\nc: d: e\n");
  await verdictIs("Cannot read the input");
  assert.match(await page.innerText("#messages"), /^RBAC and CRDs, line 3: invalid YAML/);
  await page.getByRole("button", { name: "Go to the line" }).click();
  const selected = await page.evaluate(({ activeElement: e } = document) => e.value.slice(e.selectionStart, e.selectionEnd));
  assert.equal(selected, "c: d: e");
});

test("nothing overflows a narrow screen", async () => {
  await page.setViewportSize({ width: 320, height: 640 });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 320));
});
