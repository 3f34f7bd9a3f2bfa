import type { Settings } from "./settings.js";

/** The `request` of an AdmissionReview. */
export interface AdmissionRequest {
  uid?: string;
  operation: string;
  kind?: { group?: string; version?: string; kind: string };
  resource: { group?: string; version?: string; resource: string };
  subResource?: string;
  namespace?: string;
  name?: string;
  userInfo: { username?: string; uid?: string; groups?: string[]; extra?: Record<string, string[]> };
  object?: unknown;
  oldObject?: unknown;
}

/** The `response` of an AdmissionReview. */
export interface AdmissionResponse {
  uid?: string;
  allowed: boolean;
  status?: { code: number; message: string };
  warnings?: string[];
  auditAnnotations?: Record<string, string>;
  patchType?: "JSONPatch";
  /** A JSON Patch, in base64. */
  patch?: string;
}

export interface ResourceAttributes {
  verb: string;
  group: string;
  resource: string;
  version?: string;
  subresource?: string;
  namespace?: string;
  name?: string;
}

/** The `spec` of a SubjectAccessReview. */
export interface ReviewSpec {
  user: string;
  groups: string[];
  uid?: string;
  extra?: Record<string, string[]>;
  resourceAttributes: ResourceAttributes;
}

/** The `status` of a SubjectAccessReview. */
export interface ReviewStatus {
  allowed: boolean;
  denied?: boolean;
  evaluationError?: string;
}

export interface ListQuery {
  apiVersion: string;
  kind: string;
  /** Absent for a cluster-scoped kind. */
  namespace?: string;
}

export interface GetQuery extends ListQuery {
  name: string;
  /** Whether the answer must not come from a cache. */
  fresh: boolean;
}

type Answer<T> = T | PromiseLike<T>;

/**
 * Answers the policy's questions. A throw or a rejection means "could not ask", never no.
 * An error whose `code` or `statusCode` is 403 means that the call is not granted.
 */
export interface Host {
  canI(spec: ReviewSpec): Answer<ReviewStatus | undefined>;
  /** The object, or null if it does not exist. */
  get?(query: GetQuery): Answer<object | null | undefined>;
  list?(query: ListQuery): Answer<object[] | { items: object[] }>;
}

export interface ManifestHost extends Required<Host> {
  /** The lines of documents that were passed over, because they are no Kubernetes objects. */
  skipped: number[];
}

/** A write and its cluster, each as YAML or JSON text. */
export interface Scenario {
  object: string;
  /** Makes the write an update. */
  oldObject?: string;
  manifests?: string;
  user: string;
  /** Besides the implicit ones. */
  groups?: string[];
  subresource?: string;
  settings?: Settings;
}

export interface Explanation {
  response: AdmissionResponse;
  reviews: { user: string; resourceAttributes: ResourceAttributes; allowed: boolean }[];
  /** The repair, as the lines of a diff. */
  diff: string[];
  /** The roles and bindings that are missing, as YAML. */
  fix: string;
  skipped: number[];
}
