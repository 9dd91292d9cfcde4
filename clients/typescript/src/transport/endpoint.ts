import { isIPv4, connect as connectSocket, type Socket } from "node:net";
import { connect as connectTls, type SecureContextOptions } from "node:tls";
import { InvalidArgument } from "../errors.js";

/** Each is PEM text or its bytes. `cert` and `key` are a client certificate. */
export type Tls = Pick<SecureContextOptions, "ca" | "cert" | "key">;

const HOST_AND_PORT = /^(?:\[([\w:.%]+)\]|([\w.-]+)):(\d{1,5})$/;

/** Where a server is, and how to open a socket to it. */
export class Endpoint {
  /** Whether it is on this machine. No name is looked up. */
  readonly local: boolean;
  readonly authority: string;
  readonly #target: { path: string } | { host: string; port: number };

  constructor(
    readonly address: string,
    readonly tls?: Tls,
  ) {
    const [, abstract, path] = /^unix(-abstract)?:(?:\/\/)?(.+)$/.exec(address) ?? [];
    if (path) {
      this.#target = { path: abstract ? `\0${path}` : path };
      this.authority = "localhost";
      this.local = true;
      return;
    }
    const [, ipv6, name, digits] = HOST_AND_PORT.exec(address) ?? [];
    const host = (ipv6 ?? name)?.toLowerCase();
    const port = Number(digits);
    if (!host || port < 1 || port > 65535) {
      const shown = address.slice(address.lastIndexOf("@") + 1); // never a URL's password
      throw new InvalidArgument(`'${shown}' is not an address: write HOST:PORT or unix:PATH`);
    }
    this.#target = { host, port };
    this.authority = address;
    this.local =
      host === "localhost" || host === "::1" || (isIPv4(host) && host.startsWith("127."));
  }

  dial(): Socket {
    const target = this.#target;
    if (!this.tls) return connectSocket(target);
    const named = "host" in target && !isIPv4(target.host) && !target.host.includes(":");
    const servername = named ? target.host : undefined;
    return connectTls({ ...this.tls, ...target, servername, ALPNProtocols: ["h2"] });
  }
}
