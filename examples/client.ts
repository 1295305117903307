// A client for `cordon serve`. With Node.js 22.18 or later: node client.ts echo hello
import { spawn, type ChildProcessByStdio } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";

/** docs/serve.md describes each field. */
export interface Request {
  command: string[];
  cwd?: string;
  config?: string;
  profile?: string;
  permission_profile?: object;
  workspace_roots?: string[];
  read?: string[];
  write?: string[];
  deny?: string[];
  allow_commit?: boolean;
  network?: "off" | "on";
  allow_domains?: string[];
  allow_ports?: number[];
  publish?: number[];
  allow_sockets?: string[];
  env?: string[];
  inherit_env?: boolean;
  backend?: "auto" | "linux" | "unelevated" | "elevated" | "mxc";
  timeout_ms?: number;
  memory_bytes?: number;
  max_processes?: number;
  terminal?: { rows: number; cols: number };
  stdin_open?: boolean;
}

export interface Exit {
  ending: "exited" | "signalled" | "cancelled" | "timed_out" | "over_limit";
  exit_code: number;
  problem: string;
  blocked: { host: string; reason: string; remedy: string }[];
  hint?: { cause: string; subject: string; text: string };
}

type Stream = "stdout" | "stderr";
type Answer =
  | { type: "spawn_ready" }
  | { type: "output"; payload: { stream: Stream; data_b64: string } }
  | { type: "exit"; payload: Exit }
  | { type: "error"; payload: { message: string } };
type Send = (type: string, payload?: object) => void;

const WINDOW = 1 << 20; // How much of one command's output may wait here, unread.
const CHUNK = 1 << 20;

class Inbox {
  #answers: Answer[] = [];
  #wake: (() => void) | undefined;

  put(answer: Answer): void {
    this.#answers.push(answer);
    this.#wake?.();
  }

  async next(): Promise<Answer> {
    for (;;) {
      const answer = this.#answers.shift();
      if (answer?.type === "error") throw new Error(answer.payload.message);
      if (answer) return answer;
      await new Promise<void>((wake) => (this.#wake = wake));
    }
  }
}

/** A running command. Iterate over it for its output; `exit` is set when that ends. */
export class Command {
  exit: Exit | undefined;
  #inbox: Inbox;
  #send: Send;

  constructor(inbox: Inbox, send: Send) {
    this.#inbox = inbox;
    this.#send = send;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<[Stream, Buffer]> {
    while (!this.exit) {
      const answer = await this.#inbox.next();
      if (answer.type === "exit") this.exit = answer.payload;
      if (answer.type !== "output") continue;
      const data = Buffer.from(answer.payload.data_b64, "base64");
      this.#send("ack", { bytes: data.length });
      yield [answer.payload.stream, data];
    }
  }

  write(data: Buffer): void {
    for (let start = 0; start < data.length; start += CHUNK) {
      this.#send("stdin", { data_b64: data.toString("base64", start, start + CHUNK) });
    }
  }

  closeStdin(): void {
    this.#send("close_stdin");
  }

  resize(rows: number, cols: number): void {
    this.#send("resize", { rows, cols });
  }

  terminate(): void {
    this.#send("terminate");
  }
}

/** For another machine: `new Cordon("ssh", HOST, "cordon")`. */
export class Cordon {
  #process: ChildProcessByStdio<Writable, Readable, null>;
  #inboxes = new Map<number, Inbox>();
  #lastId = 0;
  #unread = Buffer.alloc(0);
  #ended: Promise<void>;

  constructor(program = "cordon", ...args: string[]) {
    this.#process = spawn(program, [...args, "serve"], { stdio: ["pipe", "pipe", "inherit"] });
    this.#process.stdout.on("data", (bytes: Buffer) => this.#receive(bytes));
    this.#process.stdin.on("error", () => undefined); // `#ended` reports it.
    this.#ended = once(this.#process, "close").then(
      () => this.#failAll("cordon serve has ended"),
      (error: Error) => this.#failAll(error.message),
    );
  }

  async spawn(request: Request): Promise<Command> {
    if (!this.#process.stdin.writable) throw new Error("cordon serve has ended");
    const id = ++this.#lastId;
    const inbox = new Inbox();
    const send: Send = (type, payload = {}) => {
      const body = Buffer.from(JSON.stringify({ version: 1, id, type, payload }));
      const size = Buffer.alloc(4);
      size.writeUInt32LE(body.length);
      this.#process.stdin.write(Buffer.concat([size, body]));
    };
    this.#inboxes.set(id, inbox);
    send("spawn_request", { ...request, output_window: WINDOW });
    await inbox.next();
    return new Command(inbox, send);
  }

  /** Kills what still runs. */
  close(): Promise<void> {
    this.#process.stdin.end();
    return this.#ended;
  }

  #receive(bytes: Buffer): void {
    this.#unread = Buffer.concat([this.#unread, bytes]);
    while (this.#unread.length >= 4) {
      const end = 4 + this.#unread.readUInt32LE();
      if (this.#unread.length < end) return;
      const answer = JSON.parse(this.#unread.toString("utf8", 4, end)) as Answer & { id: number };
      this.#unread = this.#unread.subarray(end);
      this.#inboxes.get(answer.id)?.put(answer);
      if (answer.type === "exit" || answer.type === "error") this.#inboxes.delete(answer.id);
    }
  }

  #failAll(message: string): void {
    for (const inbox of this.#inboxes.values()) inbox.put({ type: "error", payload: { message } });
  }
}

async function main(command: string[]): Promise<void> {
  const cordon = new Cordon();
  try {
    const running = await cordon.spawn({ command, deny: ["**/*.env"], timeout_ms: 30_000 });
    for await (const [stream, data] of running) process[stream].write(data);
    if (running.exit?.hint) console.error(`hint: ${running.exit.hint.text}`);
    process.exitCode = running.exit?.ending === "exited" ? running.exit.exit_code : 1;
  } finally {
    await cordon.close();
  }
}

if (/\bclient\.[jt]s$/.test(process.argv[1] ?? "")) void main(process.argv.slice(2));
