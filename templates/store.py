"""A small Percolator client over storage that is atomic on one row, for `percolab --program 'python3 store.py'`.

The first half is the code under test: put your own in its place. The second half speaks the protocol of
docs/your-code.md, and can stay as it is.
"""

import functools
import json
import os
import sys
import traceback
import types

MANIFEST = {
    "version": 1,
    "name": "my-store",
    "promise": "strong-snapshot-isolation",
    "instances": "per-client",
    "operations": ["delete"],
}

# A lock's owner is taken for dead after this many looks. A wrong guess costs an abort, never safety.
PATIENCE = 2


class Store:
    """One instance. percolab makes many, so keep all state in here, and none in the module."""

    async def begin(self):
        return Transaction(await timestamp())


class Transaction:
    """A row is {"lock": [start_ts, primary, value] or None, "writes": [[start_ts, commit_ts, value], ...]}.

    Writes are newest first, and a value of None is a deletion.
    """

    def __init__(self, start_ts):
        self.start_ts = start_ts
        self.buffered = {}

    async def get(self, key):
        if key in self.buffered:
            return self.buffered[key]
        looks = 0
        while row := await get(key):
            # The owner of an older lock may yet commit below this snapshot.
            if not row["lock"] or row["lock"][0] > self.start_ts:
                return next((value for _, commit_ts, value in row["writes"] if commit_ts < self.start_ts), None)
            looks += 1
            if looks < PATIENCE:
                await sleep(50)
            else:
                await resolve(key, row["lock"])
        return None

    async def set(self, key, value):
        self.buffered[key] = value

    async def delete(self, key):
        self.buffered[key] = None

    async def commit(self):
        keys = list(self.buffered)
        if not keys:
            return "committed"
        primary, *secondaries = keys
        for position, key in enumerate(keys):
            if not await self.prewrite(key, primary):
                for locked in keys[:position]:
                    await unlock(locked, self.start_ts)
                return "aborted"
        # The commit point. If a call times out, commit raises, which percolab takes as an unknown outcome.
        commit_ts = await unlock(primary, self.start_ts, await timestamp())
        for key in secondaries:
            await unlock(key, self.start_ts, commit_ts)
        return "committed" if commit_ts else "aborted"

    async def abort(self):
        """Nothing has left the client before commit."""

    async def prewrite(self, key, primary):
        row = await get(key)
        writes = row["writes"] if row else []
        # Remove the next line to see a failure: two transactions can then both update a key.
        if writes and writes[0][1] > self.start_ts: return False
        if row and row["lock"]:
            await resolve(key, row["lock"])
            return False
        lock = [self.start_ts, primary, self.buffered[key]]
        return await compare_and_set(key, row, {"lock": lock, "writes": writes})


async def resolve(key, lock):
    """Rolls another transaction back, unless its primary has committed, and has this key follow the primary."""
    start_ts, primary, _ = lock
    commit_ts = await unlock(primary, start_ts)
    if key != primary:
        await unlock(key, start_ts, commit_ts)


async def unlock(key, start_ts, commit_ts=None):
    """If the transaction that began at start_ts still holds the key, commits it at commit_ts or, without one, rolls
    it back. Gives the timestamp at which the key was committed, whoever did it."""
    while True:
        row = await get(key)
        lock, writes = row["lock"], row["writes"]
        if not lock or lock[0] != start_ts:
            return next((committed for started, committed, _ in writes if started == start_ts), None)
        if commit_ts:
            writes = [[start_ts, commit_ts, lock[2]], *writes]
        if await compare_and_set(key, row, {"lock": None, "writes": writes}):
            return commit_ts


# What percolab offers. Here None stands for an absent row. Storage and the oracle may raise TimeoutError.


def get(key):
    return call({"method": "storage.get", "key": key})


def put(key, value):
    return call({"method": "storage.put", "key": key, "value": value})


def delete(key):
    return call({"method": "storage.delete", "key": key})


def scan(first, last):
    return call({"method": "storage.scan", "from": first, "to": last})


def compare_and_set(key, expected, value):
    request = {"method": "storage.compareAndSet", "key": key}
    if expected is not None:
        request["expected"] = expected
    if value is not None:
        request["value"] = value
    return call(request)


def timestamp():
    return call({"method": "timestamp"})


def pause(label):
    return call({"method": "pause", "label": label})


def sleep(milliseconds):
    return call({"method": "sleep", "milliseconds": milliseconds})


def now():
    return ask("now")


def random():
    return ask("random")


# The protocol.

REQUESTS, RESPONSES = sys.stdin.buffer, sys.stdout.buffer
sys.stdout = sys.stderr  # So that a print() cannot be taken for a message.
encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
decode = json.JSONDecoder().raw_decode

# Slips in the code. Any other exception is a transaction's way of saying no.
MISTAKES = (ArithmeticError, AssertionError, AttributeError, ImportError, LookupError, NameError, RecursionError, TypeError)


@functools.lru_cache(maxsize=None)
def place(file, line):
    return f"{os.path.basename(file)}:{line}"


@types.coroutine
def call(request):
    """Suspends the operation until percolab resumes it."""
    caller = sys._getframe(1)
    request["at"] = place(caller.f_code.co_filename, caller.f_lineno)
    return (yield request)


def send(fields):
    RESPONSES.write(f'{{"jsonrpc":"2.0",{fields}}}\n'.encode())
    RESPONSES.flush()


def ask(method):
    send(f'"id":0,"method":"{method}"')
    return json.loads(REQUESTS.readline())["result"]


class Instance:
    def __init__(self):
        self.store = None
        self.transactions = {}
        self.waiting = {}
        self.calls = 0

    async def perform(self, method, name, params):
        if method == "open":
            self.store = Store()
        elif method == "begin":
            self.transactions[name] = await self.store.begin()
        else:
            args = [params[field] for field in ("key", "value", "from", "to") if field in params]
            return await getattr(self.transactions[name], method)(*args)

    def take(self, method, params):
        """Runs one operation as far as it can go, and says what it waits for or how it ended."""
        if method == "resume":
            name, operation = self.waiting.pop(params["call"])
        else:
            name = params["transaction"]
            operation = self.perform(method, name, params)
        try:
            request = operation.throw(TimeoutError()) if "error" in params else operation.send(params.get("result"))
        except StopIteration as end:
            return {"done": [{"transaction": name, "result": end.value}]}
        except Exception as error:
            frames = traceback.walk_tb(error.__traceback__)
            frame, line = [(frame, line) for frame, line in frames if frame.f_code.co_name != "call"][-1]
            at = place(frame.f_code.co_filename, line)
            if isinstance(error, MISTAKES):
                return {"failure": f"{name} raised {error!r} ({at})."}
            return {"done": [{"transaction": name, "error": repr(error), "at": at}]}
        request["id"] = self.calls = self.calls + 1
        request["transaction"] = name
        self.waiting[self.calls] = name, operation
        return {"calls": [request]}


def serve():
    instances = {}
    for line in REQUESTS:
        request, _ = decode(line.decode())
        method, params = request["method"], request["params"]
        if method == "initialize":
            result = MANIFEST
        elif method == "close":
            result = None
            for number in params["instances"]:
                instances.pop(number, None)
        else:
            if params["instance"] not in instances:
                instances[params["instance"]] = Instance()
            result = instances[params["instance"]].take(method, params)
        send(f'"id":{request["id"]},"result":{encode(result)}')


if __name__ == "__main__":
    serve()
