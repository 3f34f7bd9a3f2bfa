// The built page, in headless Chromium. SCREENSHOT=file also saves a picture of it.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { after, afterEach, before, beforeEach, test } from "node:test";

import { chromium } from "playwright-core";

const LAPTOP = { width: 1280, height: 800 };
const PHONE = { width: 390, height: 664 };
const OPERATOR = "system:serviceaccount:db:operator";

let server, address, browser, context, page, problems;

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
  context = await browser.newContext({ viewport: LAPTOP, permissions: ["clipboard-read", "clipboard-write"] });
  context.setDefaultTimeout(60_000);
  page = await context.newPage();
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  await page.goto(address);
  await verdictIs("Refused");
  page.on("request", noteRequest);
});

afterEach(async () => {
  await context.close();
  assert.deepEqual(problems, []);
});

const verdictIs = (name) => page.getByRole("heading", { name, exact: true }).waitFor();
const editor = (name) => page.getByRole("textbox", { name, exact: true });
const button = (name) => page.getByRole("button", { name, exact: true });
const messages = () => page.innerText("#messages");
const noteRequest = (request) => problems.push(`the page requested ${request.url()}`);
const form = () => page.locator("form input, form select, form textarea").evaluateAll((all) => all.map(({ value }) => value));

async function replaceIn(name, ...replacement) {
  await editor(name).fill((await editor(name).inputValue()).replaceAll(...replacement));
}

/** For a test that loads the page again. It may still ask only for its own files. */
function allowLoading() {
  page.off("request", noteRequest);
  page.on("request", (request) => (request.url().startsWith(address) && !request.url().includes("?")) || noteRequest(request));
}

/** Whether the whole element is on the screen, with nothing in front of it. */
function isInView(selector) {
  return page.locator(selector).evaluate((element) => {
    const { top, bottom, left } = element.getBoundingClientRect();
    return [top + 1, bottom - 1].every((y) => element.contains(document.elementFromPoint(left + 1, y)));
  });
}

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
  await replaceIn("Object", "name: main", `name: '${markup}'`);
  await editor("Requester").fill(markup);
  await page.selectOption("#mode", "mutate");
  await verdictIs("Admitted after repair");
  assert.match(await page.innerText("#diff"), /- blockOwnerDeletion: true\n\+ blockOwnerDeletion: false$/);
  for (const id of ["#messages", "#reviews", "#diff", "#fix"]) {
    assert.ok((await page.innerText(id)).includes(markup), id);
  }
  assert.equal(await page.locator("img, b").count(), 0);
});

test("names hide and reorder nothing, and the fix still grants to them", async () => {
  const name = "a\u202eb\u009bc\ufffe";
  await replaceIn("Object", "name: main", String.raw`name: "a\u202eb\u009bc\ufffe"`);
  await replaceIn("RBAC and CRDs", "name: operator, namespace: db}]", String.raw`name: "x\u2066", namespace: db}]`);
  await editor("Requester").fill(name);
  const shown = () => page.locator("#result").evaluate((result) => result.textContent + result.querySelector("[data-gist]").dataset.gist);
  assert.match(await page.innerText("#reviews"), /^May a\\u202eb\\u009bc\\ufffe update/);
  assert.equal(await page.innerText("#accounts"), String.raw`system:serviceaccount:db:x\u2066`);
  assert.match(await shown(), /^[\n -~]*$/);
  await button("Add to RBAC and CRDs").click();
  await verdictIs("Admitted as a User");
  await editor("Object").fill(`a\u202e: 1\na\u202e: 2`);
  await verdictIs("Cannot read the input");
  assert.match(await shown(), /^[\n -~]*$/);
});

test("a reload and Back keep every field, in this tab alone", async () => {
  allowLoading();
  const example = await form();
  await replaceIn("Object", "name: main", "name: private");
  await editor("Old object, for an update").fill(await editor("Object").inputValue());
  await editor("Further groups, with commas").fill("team");
  await page.selectOption("#mode", "warn");
  const entered = await form();
  await page.reload();
  await verdictIs("Admitted, with nothing to check");
  assert.deepEqual(await form(), entered);
  await page.goto(`${address}style.css`);
  await page.goBack();
  await verdictIs("Admitted, with nothing to check");
  assert.deepEqual(await form(), entered);
  // Chromium asks for an icon for the style sheet.
  problems = problems.filter((problem) => !problem.includes("404"));

  assert.equal(page.url(), address);
  assert.deepEqual(await context.storageState({ indexedDB: true }), { cookies: [], origins: [] });
  page = await context.newPage();
  await page.goto(address);
  await verdictIs("Refused");
  assert.deepEqual(await form(), example);
});

test("the Example menu sets input aside, and overwrites none", async () => {
  allowLoading();
  await editor("Object").fill("first");
  const first = await form();
  await page.focus("#example");
  await page.keyboard.press("ArrowUp");
  await verdictIs("Admitted with a warning");
  await page.keyboard.press("ArrowUp");
  await page.reload();
  await button("Back to your input").click();
  assert.deepEqual(await form(), first);

  await page.selectOption("#example", { index: 0 });
  await editor("Object").fill("second");
  for (const [label, text] of [["Your input 1", "first"], ["Your input 2", "second"]]) {
    await page.selectOption("#example", { label });
    assert.equal(await editor("Object").inputValue(), text);
  }
});

for (const slow of ["main.js", "binding_bg.wasm"]) {
  test(`what is typed while ${slow} loads is kept, and so is what was there`, async () => {
    allowLoading();
    await editor("Requester").fill("earlier");
    let release;
    const released = new Promise((resolve) => (release = resolve));
    await page.route(`**/${slow}`, (route) => released.then(() => route.continue()));
    await page.reload({ waitUntil: "commit" });
    await verdictIs("Loading…");
    await editor("Object").fill("{apiVersion: v1, kind: Pod}");
    release();
    await verdictIs("Admitted, with nothing to check");
    assert.deepEqual([await editor("Object").inputValue(), await editor("Requester").inputValue()], ["{apiVersion: v1, kind: Pod}", "earlier"]);
  });
}

test("a module that does not load is reported, and input is kept for the next try", async () => {
  allowLoading();
  await page.route("**/*.wasm", (route) => route.fulfill({ contentType: "application/wasm", body: "broken" }));
  await page.reload();
  await verdictIs("Could not load the policy");
  await editor("Requester").fill("ann");
  assert.match(await messages(), /WebAssembly module did not load/);
  await page.unrouteAll();
  await page.reload();
  await verdictIs("Refused");
  assert.equal(await editor("Requester").inputValue(), "ann");
});

test("when the tab's storage is full, the page says so and asks before it is left", async () => {
  await page.evaluate(() => {
    for (let size = 1 << 22; size > 0; size >>= 1) {
      try {
        sessionStorage.setItem(String(size), "x".repeat(size));
      } catch {
        // The next is smaller.
      }
    }
  });
  await editor("Requester").click();
  await page.keyboard.type("2");
  await page.getByText("a reload would lose it").waitFor();
  const asked = page.waitForEvent("dialog");
  await page.close({ runBeforeUnload: true });
  assert.equal((await asked).type(), "beforeunload");
  await (await asked).accept();
});

test("a ServiceAccount's short name gets the account that the bindings name", async () => {
  await editor("Requester").fill("");
  await verdictIs("Name a requester");
  await button(OPERATOR).waitFor();
  await editor("Requester").fill("operator");
  await verdictIs("Refused");
  assert.match(await messages(), /^Check the requester: "operator" is judged as a User/);
  assert.match(await page.innerText("#fix-caveat"), /choose it first/);
  await button("Add to RBAC and CRDs").click();
  await verdictIs("Admitted as a User");
  assert.equal(await page.locator("#verdict.yes").count(), 0);

  await button(OPERATOR).click();
  await verdictIs("Refused");
  assert.equal(await editor("Requester").inputValue(), OPERATOR);
  assert.match(await page.innerText("#fix"), /kind: ServiceAccount/);
});

test("an admission says why, and is green only if a permission was checked", async () => {
  const object = await editor("Object").inputValue();
  for (const [written, old, why] of [
    [object.replace("ownerReferences", "ownerReference"), "", /no metadata.ownerReferences \(line 6: .*did you mean ownerReferences\?/],
    [object.replace("      blockOwner", "  blockOwner"), "", /line 11: .*indent blockOwnerDeletion/],
    [object, object, /^The owner references are unchanged from the old object\.$/],
    [object, object.replace("name: main", "name: other"), /Old object, line 4: the old object has the name "other"/],
  ]) {
    await editor("Object").fill(written);
    await editor("Old object, for an update").fill(old);
    await verdictIs("Admitted, with nothing to check");
    assert.match(await messages(), why);
    assert.equal(await page.locator(".yes").count(), 0);
  }
  await page.selectOption("#example", { index: 0 });
  await button("Add to RBAC and CRDs").click();
  await verdictIs("Admitted");
  assert.match(await messages(), /Every permission .* is granted/);
});

test("a missing CRD is asked for", async () => {
  await editor("RBAC and CRDs").fill("");
  assert.match(await messages(), /kind Database.example.com\. Paste its CustomResourceDefinition/);
});

test("the page warns of what ownerrefs check warns of", async () => {
  const folder = "../examples/check";
  await editor("Requester").fill("system:serviceaccount:barn:op");
  for (const [files, warning] of [
    [["owner-in-another-namespace/new.yaml", "owner-in-another-namespace/owner.yaml"], /will be deleted .* is in another namespace/],
    [["second-controller/new.yaml", "second-controller/cluster.yaml", "second-controller/old.yaml"], /will reject .* only one owner reference/],
  ]) {
    for (const [index, file] of files.entries()) {
      await page.fill(["#object", "#manifests", "#oldObject"][index], readFileSync(`${folder}/${file}`, "utf8"));
    }
    await verdictIs("Admitted with a warning");
    assert.match(await messages(), warning);
  }
});

test("an error names its line and its cause", async () => {
  const object = await editor("Object").inputValue();
  for (const [written, error] of [
    [object.replace("true", '"true"'), /^Object, line 11: .*expected a boolean \(remove the quotes\)/],
    [object.replace("  namespace", "\tnamespace"), /^Object, line 5: .*not tabs/],
    ["```yaml\n" + object + "```", /^Object, line 1: .*Markdown fence/],
  ]) {
    await editor("Object").fill(written);
    await verdictIs("Cannot read the input");
    assert.match(await messages(), error);
  }
});

for (const [screen, size] of Object.entries({ laptop: LAPTOP, phone: PHONE })) {
  test(`on a ${screen}, Go to the line brings the line into view`, async () => {
    await page.setViewportSize(size);
    const padding = "# padding\n".repeat(100);
    await editor("RBAC and CRDs").fill(`${padding}a: b: c\n${padding}`);
    assert.match(await messages(), /^RBAC and CRDs, line 101: invalid YAML/);
    await page.evaluate(() => scrollTo(0, 0));
    await button("Go to the line").click();
    const { selected, x, y } = await page.evaluate(({ activeElement: box } = document) => {
      const { left, top } = box.getBoundingClientRect();
      const selected = box.value.slice(box.selectionStart, box.selectionEnd);
      return { selected, x: left + 20, y: top + (box.scrollHeight * 100.5) / 202 - box.scrollTop };
    });
    assert.equal(selected, "a: b: c");
    // A click where the line should be on the screen lands in it.
    await page.mouse.click(x, y);
    assert.equal(await page.evaluate(({ activeElement: box } = document) => box.value.slice(0, box.selectionEnd).split("\n").length), 101);
    assert.ok(y > 0 && y < size.height);
  });

  test(`on a ${screen}, the verdict is in view whenever it changes`, async () => {
    await page.setViewportSize(size);
    for (const [change, verdict] of [
      [() => page.selectOption("#mode", "warn"), "Admitted with a warning"],
      [() => page.selectOption("#mode", "deny"), "Refused"],
      [() => button("Add to RBAC and CRDs").click(), "Admitted"],
      [() => editor("RBAC and CRDs").fill("a: b: c"), "Cannot read the input"],
      [() => editor("RBAC and CRDs").fill(""), "Refused"],
    ]) {
      await change();
      await verdictIs(verdict);
      assert.ok(await isInView("#verdict"), verdict);
    }
    for (const y of [0, 400, 10_000]) {
      await page.evaluate((y) => scrollTo(0, y), y);
      assert.ok(await isInView("#verdict"), `scrolled to ${y}`);
    }
  });
}

test("the fix can be added or pasted, whatever the box ends with", async () => {
  const yaml = (await editor("RBAC and CRDs").inputValue()).trimEnd();
  const spec = { group: "example.com", names: { kind: "Database", plural: "databases" }, versions: [{ name: "v1", served: true }] };
  const crd = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: { name: "databases.example.com" }, spec };
  const json = JSON.stringify(crd, null, "\t");
  const pasteAt = (key) => async () => {
    await button("Copy").click();
    await page.getByText("Copied").waitFor();
    await editor("RBAC and CRDs").press(key);
    await page.keyboard.press("Control+V");
  };
  for (const text of [yaml, json, `${json}\n${json}`]) {
    for (const add of [() => button("Add to RBAC and CRDs").click(), pasteAt("Control+End"), pasteAt("Control+Home")]) {
      await editor("RBAC and CRDs").fill(text);
      await verdictIs("Refused");
      await add();
      await verdictIs("Admitted");
      assert.ok((await editor("RBAC and CRDs").inputValue()).startsWith(`${text}\n---\n`));
    }
  }
});

test("Undo takes the added fix back, and never brings an earlier example in", async () => {
  const own = `# mine\n${await editor("RBAC and CRDs").inputValue()}`;
  await editor("RBAC and CRDs").press("Control+A");
  await page.keyboard.insertText(own);
  await button("Add to RBAC and CRDs").click();
  await verdictIs("Admitted");
  await page.keyboard.press("Control+Z");
  await verdictIs("Refused");
  assert.equal(await editor("RBAC and CRDs").inputValue(), own);

  await page.selectOption("#example", { index: 2 });
  const example = await editor("RBAC and CRDs").inputValue();
  await editor("RBAC and CRDs").press("Control+Z");
  assert.equal(await editor("RBAC and CRDs").inputValue(), example);
});

test("Back to your input leads there, and not to an example that was tried out", async () => {
  await editor("Object").fill("mine");
  await page.selectOption("#example", { index: 2 });
  await button("Add to RBAC and CRDs").click();
  await page.selectOption("#example", { index: 3 });
  await page.selectOption("#mode", "warn");
  await button("Back to your input").click();
  assert.equal(await editor("Object").inputValue(), "mine");
});

test("an assumed namespace is stated, and the verdict is not green", async () => {
  await button("Add to RBAC and CRDs").click();
  await verdictIs("Admitted");
  await replaceIn("RBAC and CRDs", "metadata: {name: operator, namespace: db}", "metadata: {name: operator}");
  await verdictIs("Admitted, if the namespaces are as assumed");
  assert.match(await messages(), /RBAC and CRDs, line 1: Role "operator" names no namespace, so it is taken to be in "db"/);
  assert.equal(await page.locator("#verdict.yes").count(), 0);
});

test("a bare name gets a caution even if no binding names an account", async () => {
  await editor("RBAC and CRDs").fill((await editor("RBAC and CRDs").inputValue()).split("---\n").at(-1));
  await editor("Requester").fill("operator");
  assert.match(await messages(), /^Check the requester: "operator" is judged as a User.*system:serviceaccount:NAMESPACE:NAME/);
  assert.match(await page.innerText("#fix-caveat"), /type its full user name first/);
});

test("RBAC that is ignored gets a note", async () => {
  const rbac = await editor("RBAC and CRDs").inputValue();
  for (const [written, note] of [
    [rbac.replace("kind: Role, name: operator", "kind: Role, name: other"), /line 9: this binding grants nothing/],
    [rbac.replace("kind: RoleBinding", "kind: Rolebinding"), /line 9: .*did you mean the kind RoleBinding\?/],
    [rbac.replace("verbs", "verb"), /line 1: .*did you mean verbs\?/],
    [`${rbac}---\n${rbac.replace("get, ", "")}`, /Role "operator" replaces the one of the same name at line 1$/m],
  ]) {
    await editor("RBAC and CRDs").fill(written);
    assert.match(await messages(), note);
  }
});

test("an object that is indented with no-break spaces is not admitted", async () => {
  await replaceIn("Object", "  ", "\u00a0\u00a0");
  await verdictIs("Cannot read the input");
  assert.match(await messages(), /^Object, line \d+: .*no-break space/);
});

test("an AdmissionReview is judged as its own requester, unless another is typed", async () => {
  const review = JSON.parse(readFileSync("../examples/request.json", "utf8"));
  (review.request ?? review).userInfo = { username: "system:serviceaccount:db:other" };
  await editor("Object").fill(JSON.stringify(review));
  await verdictIs("Refused");
  assert.match(await page.innerText("#reviews"), /^May system:serviceaccount:db:other /);
  await editor("Requester").fill(OPERATOR);
  assert.match(await messages(), /own requester is "system:serviceaccount:db:other", but it is judged as "system:serviceaccount:db:operator"/);
});

test("one missing grant is one red line, and the page names the policy and what Mode governs", async () => {
  assert.deepEqual(await page.locator("#details .no").allInnerTexts(), ["No"]);
  assert.equal(await page.locator("#hints li:visible").count(), 0);
  await page.getByText("Other questions that the policy asked").click();
  assert.equal(await page.locator("#hints li:visible").count(), 4);

  await editor("Further groups, with commas").fill("admins");
  const everything = { apiGroups: ["*"], resources: ["*/finalizers"], verbs: ["update"] };
  const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name: "all" } };
  const binding = { roleRef: { kind: "ClusterRole", name: "all" }, subjects: [{ kind: "Group", name: "admins" }] };
  await editor("RBAC and CRDs").fill(JSON.stringify([{ ...rbac, kind: "ClusterRole", rules: [everything] }, { ...rbac, kind: "ClusterRoleBinding", ...binding }]));
  assert.match(await page.innerText("#reviews"), /^May \S+ update \*\.\*\/finalizers .* Yes$/);

  assert.match(await page.innerText("h1"), /owner-references-policy/);
  assert.match(await page.innerText(`#${await page.getAttribute("#mode", "aria-describedby")}`), /only the rule blockOwnerDeletion/);
});

test("nothing overflows a narrow screen", async () => {
  await page.setViewportSize({ width: 320, height: 640 });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 320));
});

test("a forgotten dash gets a note at its line, and the verdict is not green", async () => {
  await button("Add to RBAC and CRDs").click();
  await verdictIs("Admitted");
  const object = await editor("Object").inputValue();
  await editor("Object").fill(`${object}      name: second\n`);
  await verdictIs("Admitted, but check the input");
  assert.match(await messages(), /Object, line 12: this key repeats an earlier one.*`-` missing/);
  await editor("Object").fill(object);
  await replaceIn("RBAC and CRDs", "    verbs: [get, watch, update]\n", "    verbs: [get]\n    verbs: [list]\n");
  await verdictIs("Admitted, but check the input");
});

test("RBAC that a cluster would reject grants nothing", async () => {
  await button("Add to RBAC and CRDs").click();
  const granted = await editor("RBAC and CRDs").inputValue();
  for (const [from, to] of [["k8s.io/v1\nkind: Role", "k8s.io/v1beta1\nkind: Role"], ["apiGroup: rbac.", "apiGroup: rabc."]]) {
    await editor("RBAC and CRDs").fill(granted.replaceAll(from, to));
    await verdictIs("Refused");
    assert.match(await messages(), /a cluster would reject it/);
  }
});

test("a name that is no ServiceAccount's gets no fix, or keeps its caution", async () => {
  await editor("Requester").fill("system:serviceaccounts:db:operator");
  await button(OPERATOR).waitFor();
  assert.equal(await page.textContent("#fix"), "");
  await editor("Requester").fill("manager");
  await button("Add to RBAC and CRDs").click();
  await verdictIs("Admitted as a User");
});

test("a pasted rule that does not apply says why, and a late syntax error says so", async () => {
  const rbac = await editor("RBAC and CRDs").inputValue();
  const [role] = rbac.replace("databases, databases/status", "databases/finalizers").replace("name: operator", "name: fix").split("---");
  await editor("RBAC and CRDs").fill(`${rbac}---\n${role}`);
  assert.match(await messages(), /Role "fix" has the missing rule, but no binding gives/);
  await replaceIn("RBAC and CRDs", "fix, namespace: db", "fix, namespace: shop");
  assert.match(await messages(), /applies only in namespace "shop"/);
  await replaceIn("RBAC and CRDs", "namespace: shop}", "namespace: shop");
  assert.match(await messages(), /on or before line \d+/);
});

test("Back to your input passes over an example whose text was edited", async () => {
  await editor("Object").fill("mine");
  await page.selectOption("#example", { index: 2 });
  await replaceIn("RBAC and CRDs", "[patch]", "[update]");
  await page.selectOption("#example", { index: 3 });
  await button("Back to your input").click();
  assert.equal(await editor("Object").inputValue(), "mine");
});
