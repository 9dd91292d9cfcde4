// A step from Node: Query, Admit and Record, around no work. bench/compare/node.py starts it.
//
//   node step.js toollatch|ioredis ADDRESS STEPS_IN_FLIGHT
//
// Its first line of input is the workload. Each later line is a number of seconds to run for, and
// is answered with a line of JSON.

import { randomBytes, randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { Redis } from "ioredis";
import { Client } from "../src/index.js";

interface Workload {
  toolset: string;
  tool: string;
  arguments: [before: string, after: string];
  visits: [conversation: string, available: number][];
}

/** Gives how many tools were available. */
type Step = (conversation: string, args: string) => Promise<number>;

function toollatch(address: string, { toolset, tool }: Workload): Step {
  const client = new Client(address, { toolset });
  return async (conversation, args) => {
    const chat = client.conversation(conversation);
    const { length } = (await chat.query()).available;
    return chat.call(tool, args, () => length);
  };
}

function ioredis(address: string, { tool }: Workload, inFlight: number): Step {
  // Auto-pipelining waits for a turn of the event loop, which a lone caller is better without.
  const peer = new Redis(address.replace("unix:", ""), { enableAutoPipelining: inFlight > 1 });
  return async (conversation, args) => {
    const listing = (await peer.fcall_ro("cached_query", 1, conversation)) as string;
    const { length } = listing.split(",");
    const verdict = (await peer.fcall(
      "admit",
      1,
      conversation,
      tool,
      args,
      randomUUID(),
    )) as string;
    if (!verdict.startsWith("+")) throw new Error(`a new call was not admitted: ${verdict}`);
    await peer.fcall("record", 1, conversation, "S", verdict.slice(1));
    return length;
  };
}

const serialPrefix = randomBytes(4).toString("hex");
let serial = 0;

async function measure(step: Step, workload: Workload, inFlight: number, seconds: number) {
  const [before, after] = workload.arguments;
  const latencies: number[] = [];
  const cpu = process.cpuUsage();
  const start = performance.now();

  async function work() {
    for (let now = start; now < start + seconds * 1000;) {
      const [conversation, right] = workload.visits[++serial % workload.visits.length]!;
      const args = before + serialPrefix + serial.toString(16).padStart(8, "0") + after;
      const available = await step(conversation, args);
      if (available !== right) throw new Error(`Query listed ${available} tools, not ${right}`);
      const began = now;
      now = performance.now();
      latencies.push((now - began) * 1000);
    }
  }

  await Promise.all(Array.from({ length: inFlight }, work));
  const elapsed = (performance.now() - start) / 1000;
  const { user, system } = process.cpuUsage(cpu);
  const sorted = Float64Array.from(latencies).sort();
  const steps = sorted.length;
  const quantile = (share: number) => sorted[Math.floor(share * steps)];
  return {
    steps,
    rate: steps / elapsed,
    load_cpu: (user + system) / steps,
    mean: sorted.reduce((sum, each) => sum + each) / steps,
    p50: quantile(0.5),
    p99: quantile(0.99),
    p999: quantile(0.999),
  };
}

const [library, address, count] = process.argv.slice(2) as [string, string, string];
let ready: [Step, Workload] | undefined;
for await (const line of createInterface({ input: process.stdin })) {
  if (ready) {
    console.log(JSON.stringify(await measure(...ready, Number(count), Number(line))));
  } else {
    const workload = JSON.parse(line) as Workload;
    ready = [
      (library === "ioredis" ? ioredis : toollatch)(address, workload, Number(count)),
      workload,
    ];
  }
}
process.exit();
