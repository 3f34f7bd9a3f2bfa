import * as binding from "../generated/binding.js";
import { Bridge, toJson } from "./bridge.js";
import type { Settings } from "./settings.js";
import type { AdmissionRequest, AdmissionResponse, Explanation, Host, ManifestHost, Scenario } from "./types.js";

export type * from "./settings.js";
export type * from "./types.js";

/** What is wrong with a manifest, and where. */
export class ManifestError extends Error {
  override readonly name = "ManifestError";

  constructor(
    /** `manifests`, or the key of a `Scenario`. */
    readonly input: string,
    readonly line: number,
    readonly reason: string,
  ) {
    super(`${input}:${line}: ${reason}`);
  }
}

/** Decides on a request. A malformed request or invalid settings give a refusal, as in Kubewarden. */
export async function evaluate(
  request: AdmissionRequest,
  settings: Settings | null | undefined,
  host: Host,
): Promise<AdmissionResponse> {
  if (typeof (host as Partial<Host> | undefined)?.canI !== "function") {
    throw new TypeError("the host needs a function canI");
  }
  const uid = (request as AdmissionRequest | undefined)?.uid;
  const response = await binding.evaluate(toJson(request), toJson(settings), new Bridge(host, request));
  return { ...(uid !== undefined && { uid }), ...(JSON.parse(response) as AdmissionResponse) };
}

/** Checks settings. The message names the key, and the valid keys or values. */
export function validateSettings(settings: unknown): { valid: boolean; message?: string } {
  const message = binding.settingsError(toJson(settings));
  return message === undefined ? { valid: true } : { valid: false, message };
}

/**
 * A host that answers from roles, bindings and definitions, on top of Kubernetes' default roles.
 * @param namespace where objects go that name none
 * @throws {ManifestError}
 */
export function hostFromManifests(yaml: string, namespace = "default"): ManifestHost {
  if (typeof yaml !== "string" || typeof namespace !== "string") {
    throw new TypeError("hostFromManifests takes YAML or JSON text, and optionally a namespace");
  }
  const offline = withManifestError(() => new binding.Offline(yaml, namespace));
  const find = (...query: Parameters<typeof offline.find>): unknown => JSON.parse(offline.find(...query) ?? "null");
  return {
    skipped: [...offline.skipped()],
    canI: (spec) => ({ allowed: offline.allows(toJson(spec)) }),
    get: (query) => find(query.apiVersion, query.kind, query.namespace, query.name) as object | null,
    list: (query) => find(query.apiVersion, query.kind, query.namespace) as { items: object[] },
  };
}

/**
 * Decides on a write from manifests alone, and tells how.
 * @throws {ManifestError}
 */
export function explain(scenario: Scenario): Explanation {
  return JSON.parse(withManifestError(() => binding.explain(toJson(scenario)))) as Explanation;
}

function withManifestError<T>(read: () => T): T {
  try {
    return read();
  } catch (thrown) {
    if (typeof thrown !== "string") {
      throw thrown;
    }
    const { input, line, reason } = JSON.parse(thrown) as ManifestError;
    throw new ManifestError(input, line, reason);
  }
}
