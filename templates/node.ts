// A Percolator as a Maelstrom node: snapshot isolation over lin-kv, which is atomic on one row, and lin-tso.
// Put your own code in its place: percolab needs only the JSON lines on stdin and stdout.
import { createInterface } from 'node:readline';

type Value = number | number[] | null;
type Op = ['r' | 'w' | 'append', number, Value];
/** `primary` is the key whose row decides whether the transaction committed. */
type Lock = { startTs: number; primary: number; value: Value };
/** `writes` is newest first. Every unlock adds one, so a row never repeats and a late copy of a cas cannot match. */
type Row = { lock: Lock | null; writes: { startTs: number; commitTs: number; value: Value }[] };

/** The `commitTs` of a rollback record. A real one is above its `startTs`, so never 0. */
const ROLLED_BACK = 0;
/** A lock's owner is taken for dead after this many looks. A wrong guess costs an abort, never safety. */
const PATIENCE = 10;
const LOOK_MS = 30;
const RESEND_MS = 250;

let self = '';
// Answers meant for the process before a restart may still arrive, and must not match a new request.
let lastId = Math.floor(Math.random() * 2 ** 40);
const waiting = new Map<number, (reply: unknown) => void>();

function send(dest: string, body: object): void {
  process.stdout.write(`${JSON.stringify({ src: self, dest, body })}\n`);
}

/** Asks until an answer comes. The network may duplicate a request anyway, so resending adds no new case. */
function call<Reply>(service: string, request: object): Promise<Reply> {
  const body = { ...request, msg_id: ++lastId };
  const timer = setInterval(() => send(service, body), RESEND_MS);
  send(service, body);
  return new Promise((resolve) => {
    waiting.set(body.msg_id, (reply) => {
      waiting.delete(body.msg_id);
      clearInterval(timer);
      resolve(reply as Reply);
    });
  });
}

async function timestamp(): Promise<number> {
  return (await call<{ ts: number }>('lin-tso', { type: 'ts' })).ts;
}

async function read(key: number): Promise<Row> {
  return (await call<{ value?: Row }>('lin-kv', { type: 'read', key })).value ?? { lock: null, writes: [] };
}

/** `false` proves nothing, as another copy of the request may have been applied: read the row again to find out. */
async function cas(key: number, from: Row, to: Row): Promise<boolean> {
  const reply = await call<{ type: string }>('lin-kv', { type: 'cas', key, from, to, create_if_not_exists: true });
  return reply.type === 'cas_ok';
}

/** Reads a row once it has no lock that `blocks`. */
async function readPastLocks(key: number, blocks: (lock: Lock) => boolean): Promise<Row> {
  for (let looks = 0, owner = -1; ; ) {
    const row = await read(key);
    if (!row.lock || !blocks(row.lock)) return row;
    looks = row.lock.startTs === owner ? looks + 1 : 1;
    owner = row.lock.startTs;
    if (looks < PATIENCE) await new Promise((wake) => setTimeout(wake, LOOK_MS));
    else await resolveLock(key, row.lock);
  }
}

async function get(key: number, startTs: number): Promise<Value> {
  // The owner of an older lock may yet commit below this snapshot.
  const { writes } = await readPastLocks(key, (lock) => lock.startTs < startTs);
  return writes.find(({ commitTs }) => commitTs !== ROLLED_BACK && commitTs < startTs)?.value ?? null;
}

async function prewrite(key: number, lock: Lock): Promise<boolean> {
  const { startTs } = lock;
  for (;;) {
    const row = await readPastLocks(key, (held) => held.startTs !== startTs);
    // Our own lock, from a cas that seemed to fail. If it has been rolled back since, there is a record instead.
    if (row.lock) return true;
    if (row.writes.some((write) => write.startTs === startTs)) return false;
    // Of two concurrent transactions that write a key, only the first to commit may do so.
    if (row.writes.some((write) => write.commitTs > startTs)) return false; // Remove this line to see a failure.
    if (await cas(key, row, { lock, writes: row.writes })) return true;
  }
}

/** Turns a transaction's lock into a write or rollback record. Gives the `commitTs` of whoever did that first. */
async function unlock(key: number, startTs: number, commitTs: number): Promise<number> {
  for (;;) {
    const row = await read(key);
    const { lock, writes } = row;
    if (lock?.startTs !== startTs) return writes.find((write) => write.startTs === startTs)?.commitTs ?? ROLLED_BACK;
    const value = commitTs === ROLLED_BACK ? null : lock.value;
    if (await cas(key, row, { lock: null, writes: [{ startTs, commitTs, value }, ...writes] })) return commitTs;
  }
}

/** Rolls another transaction back, unless its primary has committed, and has this key follow the primary. */
async function resolveLock(key: number, { primary, startTs }: Lock): Promise<void> {
  const commitTs = await unlock(primary, startTs, ROLLED_BACK);
  if (key !== primary) await unlock(key, startTs, commitTs);
}

async function commit(startTs: number, buffered: Map<number, Value>): Promise<boolean> {
  // Everyone locks in the same order, so no two transactions wait for each other.
  const keys = [...buffered.keys()].sort((a, b) => a - b);
  const [primary, ...secondaries] = keys;
  if (primary === undefined) return true;
  for (const [position, key] of keys.entries()) {
    if (await prewrite(key, { startTs, primary, value: buffered.get(key) ?? null })) continue;
    for (const locked of keys.slice(0, position)) void unlock(locked, startTs, ROLLED_BACK);
    return false;
  }
  // The commit point. The client need not wait for the secondaries: whoever meets their locks can finish the job.
  const commitTs = await unlock(primary, startTs, await timestamp());
  for (const key of secondaries) void unlock(key, startTs, commitTs);
  return commitTs !== ROLLED_BACK;
}

async function transact(ops: Op[]): Promise<object> {
  const startTs = await timestamp();
  const buffered = new Map<number, Value>();
  const current = async (key: number) => buffered.get(key) ?? (await get(key, startTs));
  const txn: Op[] = [];
  for (const [f, key, value] of ops) {
    if (f === 'w') buffered.set(key, value);
    if (f === 'append') buffered.set(key, [...(((await current(key)) ?? []) as number[]), value as number]);
    txn.push([f, key, f === 'r' ? await current(key) : value]);
  }
  // Code 30 promises that the transaction never takes effect, which holds because its primary can no longer commit.
  return (await commit(startTs, buffered)) ? { type: 'txn_ok', txn } : { type: 'error', code: 30, text: 'conflict' };
}

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { src, body } = JSON.parse(line);
  const reply = (answer: object) => send(src, { ...answer, in_reply_to: body.msg_id });
  if (body.type === 'init') {
    self = body.node_id;
    reply({ type: 'init_ok' });
  } else if (body.type === 'txn') reply(await transact(body.txn));
  else waiting.get(body.in_reply_to)?.(body);
});
