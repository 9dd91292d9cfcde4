import { Conversation, type WithContext } from "./conversation.js";
import { InvalidArgument, Unavailable } from "./errors.js";
import * as pb from "./gen/toollatch/v1/latch.js";
import { objectText } from "./json.js";
import { Channel } from "./transport/channel.js";
import { Endpoint, type Tls } from "./transport/endpoint.js";
import { Service } from "./transport/service.js";

const LONGEST_TIMEOUT_MS = 24 * 3600 * 1000;

export interface ClientOptions {
  /** The toolset that is meant where none is named: "default". */
  toolset?: string;
  /** How long a request may take, retries included: 5,000. */
  timeoutMs?: number;
  /** A bearer token. Without TLS it goes only to loopback addresses and Unix sockets. */
  token?: string;
  /** `{}` trusts Node's own authorities. */
  tls?: Tls;
  /** Sends the token anywhere without TLS, where a service mesh encrypts the connection. */
  insecure?: boolean;
  /** Gets what must not cost a tool its result, such as a lost outcome. By default, Node does. */
  onWarning?: (message: string) => void;
}

/** Asks a sidecar. Keep one for the life of the program. */
export class Client {
  readonly toolset: string;
  readonly #service: Service;

  /** `address` is HOST:PORT or unix:PATH. Nothing connects until the first request. */
  constructor(
    readonly address = "127.0.0.1:50051",
    options: ClientOptions = {},
  ) {
    const { toolset, timeoutMs = 5000, onWarning } = options;
    if (!(typeof timeoutMs === "number" && timeoutMs > 0 && timeoutMs <= LONGEST_TIMEOUT_MS)) {
      throw new InvalidArgument(
        "timeoutMs is a number of milliseconds, above zero and at most a day",
      );
    }
    const endpoint = new Endpoint(address, options.tls);
    const channel = new Channel(endpoint, authorization(endpoint, options), timeoutMs);
    this.#service = new Service(channel, (message) => void warn(message, onWarning));
    this.toolset = toolset || "default";
  }

  /** Gives a handle on a conversation. It sends nothing. */
  conversation(id: string, options: WithContext & { toolset?: string } = {}): Conversation {
    return new Conversation(this.#service, options.toolset || this.toolset, id, options.context);
  }

  /** Creates or replaces a toolset, from a manifest's JSON or YAML text, or from its value. */
  async register(manifest: string | object, toolset = this.toolset): Promise<pb.RegisterResponse> {
    const request = pb.RegisterRequest.create({ toolset, manifest: objectText(manifest) });
    return this.#service.register(request);
  }

  /** A toolset's rules as they were understood. */
  describe(toolset = this.toolset): Promise<pb.DescribeResponse> {
    return this.#service.describe({ toolset });
  }

  /** Whether the sidecar and its store answer. */
  async health(): Promise<boolean> {
    try {
      return await this.#service.health();
    } catch (error) {
      if (error instanceof Unavailable) return false;
      throw error;
    }
  }

  /** Requests that have been sent end first. An idle client does not keep the process alive. */
  close(): void {
    this.#service.channel.close();
  }
}

function authorization(endpoint: Endpoint, { token, insecure }: ClientOptions): string | undefined {
  token = token?.trim();
  if (!token) return undefined;
  if (!/^[ -~]+$/.test(token)) throw new InvalidArgument("a token is one line of ASCII text");
  if (!endpoint.local && !endpoint.tls && insecure !== true) {
    throw new InvalidArgument(
      `the token would travel to ${endpoint.address} in clear: use TLS, or ask for insecure ` +
        "where a service mesh encrypts the connection",
    );
  }
  return `Bearer ${token}`;
}

/** A handler that throws or rejects must cost neither the warning nor a tool's result. */
async function warn(message: string, handler?: (message: string) => unknown): Promise<void> {
  try {
    if (handler) return void (await handler(message));
  } catch {
    // Node gets it instead.
  }
  process.emitWarning(message, "ToollatchWarning");
}
