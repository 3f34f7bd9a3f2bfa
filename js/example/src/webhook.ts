// An admission webhook. Register it with the matchConditions of deploy/, or it reviews its own access reviews.
//   TLS_CERT, TLS_KEY  paths of the serving certificate and its key
//   POLICY_SETTINGS    the policy's settings, as JSON
//   HOST, PORT         where to listen; 127.0.0.1 and 8443 by default
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";

import { ApiException, AuthorizationV1Api, KubeConfig, KubernetesObjectApi } from "@kubernetes/client-node";
import { type AdmissionRequest, evaluate, type Host, type Settings, validateSettings } from "owner-references-policy";

const { TLS_CERT = "tls.crt", TLS_KEY = "tls.key", POLICY_SETTINGS = "{}", HOST = "127.0.0.1", PORT = "8443" } = process.env;

const settings = JSON.parse(POLICY_SETTINGS) as Settings;
const { valid, message } = validateSettings(settings);
if (!valid) {
  throw new Error(message);
}

const config = new KubeConfig();
config.loadFromDefault();
const authorization = config.makeApiClient(AuthorizationV1Api);
const objects = KubernetesObjectApi.makeApiClient(config);

const host: Host = {
  canI: async (spec) => (await authorization.createSubjectAccessReview({ body: { spec } })).status,
  get: ({ apiVersion, kind, name, namespace }) =>
    objects.read({ apiVersion, kind, metadata: { name, namespace } }).catch((error: unknown) => {
      if (error instanceof ApiException && error.code === 404) {
        return null;
      }
      throw error;
    }),
  list: ({ apiVersion, kind, namespace }) => objects.list(apiVersion, kind, namespace),
};

async function review(incoming: IncomingMessage): Promise<string> {
  const { request } = (await json(incoming)) as { request: AdmissionRequest };
  const response = await evaluate(request, settings, host);
  return JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response });
}

createServer({ cert: readFileSync(TLS_CERT), key: readFileSync(TLS_KEY) }, (incoming, outgoing) => {
  if (!incoming.url?.startsWith("/validate")) {
    outgoing.writeHead(404).end();
    return;
  }
  review(incoming).then(
    (body) => outgoing.writeHead(200, { "content-type": "application/json" }).end(body),
    () => outgoing.writeHead(400).end(),
  );
}).listen(Number(PORT), HOST);
