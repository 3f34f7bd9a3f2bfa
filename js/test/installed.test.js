// Runs beside the installed package. corpus.json holds each fixture with the response of the native core.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { evaluate, explain, hostFromManifests, ManifestError, validateSettings } from "owner-references-policy";

const corpus = JSON.parse(readFileSync("corpus.json", "utf8"));
const { request } = corpus.find(({ name }) => name === "a permitted built-in owner costs one call");

function hostFor({ cluster, host: { noLookups, failingCalls } }) {
  const manifests = hostFromManifests(JSON.stringify(cluster));
  let calls = 0;
  const wrap = (method) => async (argument) => {
    // Uneven waits interleave the evaluations.
    await setTimeout((cluster.length + calls) % 3);
    if (failingCalls.includes(++calls)) throw new Error("connection refused");
    return manifests[method](argument);
  };
  return noLookups ? { canI: wrap("canI") } : { canI: wrap("canI"), get: wrap("get"), list: wrap("list") };
}

const comparable = ({ patch, ...rest }) => ({
  ...Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== null)),
  patch: patch && JSON.parse(atob(patch)),
});

test("the corpus, all at once, gets the responses of the native core", async () => {
  const responses = await Promise.all(corpus.map((fixture) => evaluate(fixture.request, fixture.settings, hostFor(fixture))));
  corpus.forEach(({ name, response }, index) => assert.deepEqual(comparable(responses[index]), comparable(response), name));
});

test("uid and extra go with the requester's reviews, and with no one else's", async () => {
  const identity = { uid: "7", extra: { scopes: ["user:info"] } };
  const specs = [];
  const canI = (spec) => (specs.push(spec), { allowed: true });
  const template = corpus.find(({ name }) => name.startsWith("a template is asked about"));
  for (const { request: asked, settings } of [{ request }, template]) {
    await evaluate({ ...asked, userInfo: { ...asked.userInfo, ...identity } }, settings, { canI });
  }
  const resourceAttributes = { verb: "update", group: "apps", version: "v1", resource: "deployments", subresource: "finalizers", namespace: "shop", name: "web" };
  assert.deepEqual(specs[0], { user: "ann", groups: ["team"], ...identity, resourceAttributes });
  assert.deepEqual(Object.keys(specs[1]).sort(), ["groups", "resourceAttributes", "user"]);
});

test("a throw, a rejection or nonsense is a host error and never a repair", async () => {
  const throwing = (thrown) => () => {
    throw thrown;
  };
  const hosts = [throwing(new Error("down")), throwing(null), () => Promise.reject("down"), () => undefined, () => true, () => ({ allowed: "yes" })];
  for (const canI of [...hosts, () => ({ allowed: false, evaluationError: "down" })]) {
    const response = await evaluate(request, { blockOwnerDeletion: "mutate" }, { canI });
    assert.deepEqual([response.allowed, response.patch], [false, undefined]);
    assert.match(response.status.message, /^could not check/);
  }
});

test("deep nesting changes no verdict", async () => {
  const spec = JSON.parse(`${"[".repeat(20000)}${"]".repeat(20000)}`);
  const host = hostFromManifests("");
  assert.deepEqual(await evaluate({ ...request, object: { ...request.object, spec } }, {}, host), await evaluate(request, {}, host));
});

test("bad input names its cause", async () => {
  const host = hostFromManifests("just: values");
  assert.deepEqual(host.skipped, [1]);
  assert.equal((await evaluate(null, {}, host)).status.code, 400);
  assert.equal((await evaluate({ ...request, object: { spec: { big: 2n ** 63n } } }, undefined, host)).allowed, true);
  assert.match((await evaluate(request, { exempts: {} }, host)).status.message, /unknown field `exempts`/);
  await assert.rejects(evaluate(request, {}), /needs a function canI/);
  assert.deepEqual(validateSettings(undefined), { valid: true });
  assert.match(validateSettings({ changeOwners: "mutate" }).message, /changeOwners.*`deny`, `warn`, `ignore`/);
  assert.throws(() => hostFromManifests("a: 1\nb: c: d"), (error) => error instanceof ManifestError && error.line === 2);
  assert.throws(() => hostFromManifests(undefined), TypeError);
});

test("explain tells the required review from the others, and says why it admits", () => {
  const scenario = { object: JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: request.object.metadata }), user: "ann" };
  const refused = explain(scenario);
  assert.deepEqual(refused.reviews.map(({ purpose }) => purpose), ["required", "alternative", "hint", "hint", "hint"]);
  assert.equal(refused.reason, undefined);
  assert.match(explain({ ...scenario, oldObject: scenario.object }).reason, /unchanged/);
});
