// Connects to a sidecar: to its fast lane, if it is on this machine and proves to have one.

import { timingSafeEqual } from "node:crypto";
import { Unavailable } from "../errors.js";
import * as pb from "../gen/toollatch/v1/latch.js";
import type { Connection } from "./connection.js";
import { Endpoint } from "./endpoint.js";
import { Http2Connection } from "./http2.js";
import { LaneConnection } from "./lane/connection.js";
import { decoded, framed } from "./wire.js";

const LOCATE = "/toollatch.v1.LaneService/Locate";
const PROVE = "/toollatch.v1.LaneService/Prove";
const NOTHING = framed(pb.LocateRequest, {});
const PROOF_BYTES = 32;
const PROOF_MS = 1000; // whatever holds a lane's address may never answer

/** Each connection is proved for itself, since a lane's address can change hands. */
export async function connect(
  endpoint: Endpoint,
  authorization: string | undefined,
  deadline: number,
): Promise<Connection> {
  const main = new Http2Connection(endpoint);
  main.authorization = authorization;
  let located: pb.LocateResponse;
  try {
    located = decoded(pb.LocateResponse, await main.call(LOCATE, NOTHING, deadline));
  } catch (error) {
    if (!(error instanceof Unavailable)) return main; // there is no lane, or the token is refused
    main.close();
    throw error;
  }
  const wanted = endpoint.local && !endpoint.tls && located.proof.length === PROOF_BYTES;
  for (const address of wanted ? located.addresses : []) {
    const now = performance.now();
    const soon = now + Math.min(PROOF_MS, (deadline - now) / 3);
    const lane = await proved(address, located, authorization, soon);
    if (lane) {
      main.close();
      return lane;
    }
  }
  return main;
}

async function proved(
  address: string,
  { challenge, proof }: pb.LocateResponse,
  authorization: string | undefined,
  deadline: number,
): Promise<Connection | undefined> {
  let lane: Connection | undefined;
  try {
    const endpoint = new Endpoint(address);
    if (!endpoint.local) return undefined;
    lane = new LaneConnection(endpoint);
    const reply = await lane.call(PROVE, framed(pb.ProveRequest, { challenge }), deadline);
    if (timingSafeEqual(decoded(pb.ProveResponse, reply).proof, proof)) {
      lane.authorization = authorization;
      await lane.call(LOCATE, NOTHING, deadline); // fails if a proxy was adding the token for us
      return lane;
    }
  } catch {
    // The main address serves the same requests.
  }
  lane?.close();
  return undefined;
}
