const { defineAdapter } = require('percolab');

/** A store that runs one transaction at a time. `onGet` runs within each read. */
function serialStore(
  onGet = async (_env, _key) => {},
  { isGlobal = false, freesOnAbort = true, onOpen = (_env) => {} } = {},
) {
  return defineAdapter({
    name: 'serial',
    promise: 'strict-serializable',
    async open(env) {
      onOpen(env);
      globalThis.rows ??= new Map();
      const stored = isGlobal ? globalThis.rows : new Map();
      let last = Promise.resolve();
      return {
        async begin() {
          const earlier = last;
          let free = null;
          last = new Promise((resolve) => {
            free = resolve;
          });
          await earlier; // queues
          const writes = new Map();
          return {
            async get(key) {
              await env.pause('read');
              await onGet(env, key);
              return writes.get(key) ?? stored.get(key);
            },
            set: (key, value) => writes.set(key, value),
            async commit() {
              await env.pause('write');
              for (const [key, value] of writes) stored.set(key, value);
              free();
              return 'committed';
            },
            abort: () => freesOnAbort && free(),
          };
        },
      };
    },
  });
}

/** A store in one row of `env.storage`, behind a lock. `mayTake` says whether a lock that is held has run out. */
function lockedStore({ stamp = () => 0, mayTake = (_stamp) => false, checksAtCommit = true } = {}) {
  return defineAdapter({
    name: 'locked',
    promise: 'strict-serializable',
    instances: 'per-client',
    open: ({ storage: { get, put, compareAndSet }, timestamp }) => ({
      async begin() {
        const owner = await timestamp();
        let mine = null;
        for (;;) {
          const row = await get('all');
          if (!row?.lock || mayTake(row.lock.stamp)) {
            mine = { lock: { owner, stamp: stamp() }, data: row?.data ?? {} };
            if (await compareAndSet('all', row, mine)) break;
          }
          await new Promise((resolve) => setTimeout(resolve, 10));
        }
        const data = { ...mine.data };
        return {
          get: (key) => data[key],
          set: (key, value) => Object.assign(data, { [key]: value }),
          async commit() {
            if (checksAtCommit) return (await compareAndSet('all', mine, { data })) ? 'committed' : 'aborted';
            await put('all', { data });
            return 'committed';
          },
          abort: () => compareAndSet('all', mine, { data: mine.data }),
        };
      },
    }),
  });
}

/** A correct store in memory: a commit fails if any other came first. The hooks plant a fault in it. */
function store(hooks = {}) {
  const {
    promise = 'serializable',
    view = (rows) => rows,
    apply = (rows, writes) => new Map([...rows, ...writes]),
  } = hooks;
  return defineAdapter({
    name: 'optimistic',
    promise,
    open(env) {
      const own = hooks.open?.();
      let rows = new Map();
      return {
        async begin() {
          await hooks.begin?.(env, own);
          const [snapshot, writes] = [view(rows, own), new Map()];
          return {
            get: (key) => (writes.has(key) ? writes.get(key) : snapshot.get(key)),
            set: (key, value) => writes.set(key, value),
            delete: (key) => writes.set(key, null),
            async commit() {
              await hooks.commit?.(env, writes, own);
              if (writes.size === 0) return 'committed';
              if (rows !== snapshot && !hooks.skipsCheck?.(own)) return 'aborted';
              rows = apply(rows, writes, own);
              return 'committed';
            },
            abort() {},
            ...hooks.more,
          };
        },
      };
    },
  });
}

const defineBy = (make, ...args) => defineAdapter(make(...args));

module.exports = { serialStore, lockedStore, store, defineAdapter, defineBy };
