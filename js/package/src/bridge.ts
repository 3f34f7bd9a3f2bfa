import type { AdmissionRequest, GetQuery, Host, ListQuery, ReviewSpec } from "./types.js";

/** Deeper than anything that a rule reads. Unbounded nesting would overflow the stack. */
const MAX_DEPTH = 32;

/** JSON text. No rule reads a large number or a deep field, so rounding and cutting lose nothing. */
export function toJson(value: unknown): string {
  const depths = new Map<unknown, number>();
  return JSON.stringify(value ?? null, function (this: unknown, _, field: unknown) {
    if (typeof field !== "object") {
      return typeof field === "bigint" ? Number(field) : field;
    }
    const depth = (depths.get(this) ?? 0) + 1;
    depths.set(field, depth);
    return depth > MAX_DEPTH ? null : field;
  });
}

class HostFailure extends Error {
  constructor(
    readonly reason: "absent" | "forbidden" | "failed",
    message = "",
  ) {
    super(message);
  }

  static from(thrown: unknown): HostFailure {
    const { code, statusCode, message } = Object(thrown) as Record<string, unknown>;
    const text = [message, thrown].find((candidate) => typeof candidate === "string") ?? "no message";
    // A client's error goes on with the response's body, which may hold an object.
    return new HostFailure(code === 403 || statusCode === 403 ? "forbidden" : "failed", text.split("\n")[0]);
  }
}

/** Stands between the module and the caller's host, for one evaluation. */
export class Bridge {
  readonly canList: boolean;
  readonly #host: Host;
  readonly #identity: Pick<ReviewSpec, "uid" | "extra">;

  constructor(host: Host, request: Partial<AdmissionRequest> | null | undefined) {
    const { uid, extra } = request?.userInfo ?? {};
    this.canList = typeof host.list === "function";
    this.#host = host;
    this.#identity = { ...(uid && { uid }), ...(extra && { extra }) };
  }

  async call(method: keyof Host, argument: string, isAboutRequester: boolean): Promise<string> {
    if (typeof this.#host[method] !== "function") {
      throw new HostFailure("absent");
    }
    try {
      return toJson(await this.#ask(method, JSON.parse(argument), isAboutRequester));
    } catch (thrown) {
      throw HostFailure.from(thrown);
    }
  }

  async #ask(method: keyof Host, argument: unknown, isAboutRequester: boolean): Promise<unknown> {
    switch (method) {
      case "canI":
        return this.#host.canI({ ...(argument as ReviewSpec), ...(isAboutRequester && this.#identity) });
      case "get":
        return this.#host.get?.(argument as GetQuery);
      case "list": {
        const list = await this.#host.list?.(argument as ListQuery);
        return Array.isArray(list) ? { items: list } : list;
      }
    }
  }
}
