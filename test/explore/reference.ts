import { serialize } from 'node:v8';
import { WithinBounds } from '../../src/explore/meaning/within-bounds';
import { outcomeOf } from '../../src/explore/outcome';
import { canonical } from '../../src/kernel/data';
import { modelError } from '../../src/run/check-run';
import { Execution } from '../../src/run/execution';

/**
 * What the explorer is an optimisation of: try every enabled step of the real World, with every answer to its questions,
 * and copy a state by running its steps again. A path is a list of { step, answers }, the first being the start.
 */

function follow(setup, budget, path) {
  let answers = [];
  let asked = [];
  const pick = (count) => answers[asked.push(count) - 1] ?? 0;
  let step = 0;
  const execution = new Execution(setup, undefined, canonical);
  const { world } = execution;
  const decider = { pick, expires: () => pick(2) === 1, next: (offers) => offers[step] };
  const run = Object.assign(new WithinBounds(world, budget, decider), { execution });
  const argsOf = new Map();
  const spawn = world.spawn.bind(world);
  world.spawn = (node, actor, task, body, args) => {
    const text = task && JSON.stringify(args);
    const coroutine = spawn(node, actor, task, body, args);
    argsOf.set(coroutine, text);
    return coroutine;
  };
  try {
    for (const move of path) {
      [answers, asked, step] = [move.answers, [], move.step];
      if (move.step === undefined) run.execution.start();
      else run.step();
      // Each path is taken again for each of its successors, so invariants of every step are left to the explorer.
      world.checkStep = undefined;
    }
    return { run, asked, argsOf };
  } catch (thrown) {
    return { run, asked, error: modelError(thrown) };
  }
}

/** Only spares visiting a state twice, which a loop of waiting would do for ever. */
function fingerprint({ run, argsOf }) {
  const { world, journal } = run.execution;
  const message = (call) => [call.actor, call.to.name, call.request, call.state, call.reply, call.label, call.isCopy];
  const coroutines = world.coroutines().map((coroutine) => {
    const { node, actor, task, inputLog, fanOut } = coroutine;
    const calls = coroutine.awaited().map((call) => [call.position, message(call)]);
    return JSON.stringify([node.name, actor, task, argsOf.get(coroutine), inputLog.entries, fanOut?.replies, calls]);
  });
  const unawaited = world.calls.filter((call) => !call.caller);
  const servers = world.serverStates().map(({ rows, durable, volatile }) => [rows, durable, volatile]);
  const claims = journal.transactions.map(({ id, startTs, commitTs, lockedAt, completedAt }) =>
    String([id, startTs, commitTs, [...(lockedAt ?? [])], Number.isFinite(completedAt)]),
  );
  return JSON.stringify([
    coroutines.sort(),
    unawaited.map((call) => JSON.stringify([message(call), run.losable.has(call)])).sort(),
    serialize(servers).toString('latin1'),
    world.nodes.map(({ up }) => up),
    [run.left, world.clocks.time, [...run.offsets].sort()],
    [outcomeOf(journal), claims.sort(), journal.regression, journal.highestIssued],
  ]);
}

/** Every outcome, and whether some state cannot come to rest without a fault. Gives nothing past `maxStates`. */
export function referenceSearch(setup, faults, { maxStates = Number.POSITIVE_INFINITY, merges = true } = {}) {
  const budget = { crashes: 0, drops: 0, duplicates: 0, ticks: 1, ...faults };
  const outcomes = new Set();
  const states = new Map();
  const ended = { canFinish: true };

  function tryStep(path, step, answers = []) {
    const longer = [...path, { step, answers }];
    const reached = follow(setup, budget, longer);
    const others = [];
    for (const [firsts, count] of reached.asked.slice(answers.length).entries()) {
      for (let answer = 1; answer < count; answer++)
        others.push(...tryStep(path, step, [...answers, ...Array(firsts).fill(0), answer]));
    }
    if (reached.error) {
      outcomes.add(outcomeOf({ transactions: [] }, reached.error));
      return [ended, ...others];
    }
    const key = merges ? fingerprint(reached) : states.size;
    if (!states.has(key)) {
      const faultOfStep = reached.run.offers().map(({ fault }) => fault);
      const canFinish = faultOfStep.every(Boolean) && reached.run.execution.world.coroutines().length === 0;
      if (canFinish) outcomes.add(outcomeOf(reached.run.execution.journal, conclude(reached.run)));
      states.set(key, { path: longer, faultOfStep, canFinish, next: [] });
    }
    return [states.get(key), ...others];
  }

  tryStep([], undefined);
  for (const state of states.values()) {
    if (states.size > maxStates) return undefined;
    state.faultOfStep.forEach((fault, step) => {
      const next = tryStep(state.path, step);
      if (!fault) state.next.push(...next);
    });
  }
  let open = [...states.values()].reverse();
  for (let before = 0; before !== open.length; ) {
    before = open.length;
    for (const state of open) state.canFinish ||= state.next.some(({ canFinish }) => canFinish);
    open = open.filter(({ canFinish }) => !canFinish);
  }
  return { outcomes: [...outcomes].sort(), isStuck: open.length > 0 };
}

function conclude(run) {
  try {
    return run.execution.conclude().violation;
  } catch (thrown) {
    return modelError(thrown);
  }
}
