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
  /** If it is empty and `object` is an AdmissionReview, the review's own requester is judged. */
  user: string;
  /** Besides the implicit ones. */
  groups?: string[];
  subresource?: string;
  settings?: Settings;
}

/** An access review that the policy asked for. */
export interface Review {
  user: string;
  resourceAttributes: ResourceAttributes;
  allowed: boolean;
  /**
   * `required` is a permission that the write needs. `alternative` is `update` on the finalizers of every resource,
   * which would do instead. A `hint` is asked only to tell whether a grant came close.
   */
  purpose: "required" | "alternative" | "hint";
}

export interface Explanation {
  response: AdmissionResponse;
  /** Why the write is admitted, if the policy had nothing to check or one of `warnings` foretells harm. */
  reason?: string;
  /** What the manifests prove will go wrong even if the policy admits the write, as in `ownerrefs check`. */
  warnings: { id: string; message: string }[];
  /** What was assumed, or looks like a slip. `input` is the key of the `Scenario`. */
  notes: { message: string; input?: string; line?: number }[];
  /** Whether a role, a binding or a subject names no namespace, and was put into the object's. */
  assumesNamespace: boolean;
  /** Whether a repeated key dropped part of the input, or a cluster would reject a role or binding. A note says where. */
  hasSlip: boolean;
  /** The user name that was judged. */
  requester: string;
  reviews: Review[];
  /** The repair, as the lines of a diff. */
  diff: string[];
  /** The roles and bindings that are missing, as YAML. */
  fix: string;
  skipped: number[];
  /** Owner kinds, such as `Database.example.com`, whose CustomResourceDefinitions the manifests lack. */
  undefinedKinds: string[];
  /** The user names of the ServiceAccounts that the manifests' bindings name. */
  serviceAccounts: string[];
  /** Set if `user` was probably meant to be a ServiceAccount. `accounts` has those that the bindings offer. */
  accountHint?: { accounts: string[]; message: string };
}
