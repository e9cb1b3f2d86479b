import { WithinBounds } from '../../src/explore/meaning/within-bounds';
import { outcomeOf } from '../../src/explore/outcome';
import { canonical } from '../../src/kernel/data';
import { modelError } from '../../src/run/check-run';
import { Execution } from '../../src/run/execution';

/**
 * What the explorer is an optimisation of: try every enabled step of the real World, with every answer to its questions,
 * and copy a state by running its steps again. A path is a list of { step, answers }, the first being the start.
 */

/** A real run, which takes the moves of a path one by one. */
function newRun(setup, budget) {
  let [move, asked] = [undefined, []];
  const pick = (count) => move.answers[asked.push(count) - 1] ?? 0;
  const execution = new Execution(setup, undefined, canonical);
  const { world } = execution;
  const decider = { pick, expires: () => pick(2) === 1, next: (offers) => offers[move.step] };
  const run = Object.assign(new WithinBounds(world, budget, decider), { execution, argsOf: new Map(), take });
  const spawn = world.spawn.bind(world);
  world.spawn = (node, actor, task, body, args) => {
    const text = task && JSON.stringify(args);
    const coroutine = spawn(node, actor, task, body, args);
    run.argsOf.set(coroutine, text);
    return coroutine;
  };

  /** Gives the number of options of each question that was asked, and the model's error if it threw. */
  function take(next) {
    [move, asked] = [next, []];
    try {
      if (move.step === undefined) execution.start();
      else run.step();
      // Each path is taken again for each of its successors, so invariants of every step are left to the explorer.
      world.checkStep = undefined;
      return { asked };
    } catch (thrown) {
      return { asked, error: modelError(thrown) };
    }
  }
  return run;
}

/** As `canonical`, but it also takes maps, and shows where one object is held twice. */
function textOf(data, seen) {
  if (typeof data !== 'object' || data === null) return canonical(data);
  if (seen.has(data)) return `#${seen.get(data)}`;
  seen.set(data, seen.size);
  let text = Array.isArray(data) ? '[' : '{';
  for (const [name, value] of data instanceof Map ? data : Object.entries(data))
    text += `${name.length} ${name}:${textOf(value, seen)},`;
  return `${text}}`;
}

/** Only spares visiting a state twice, which a loop of waiting would do for ever. */
function fingerprint(run) {
  const { world, journal } = run.execution;
  const message = (call) => [call.actor, call.to.name, call.request, call.state, call.reply, call.label, call.isCopy];
  const coroutines = world.coroutines().map((coroutine) => {
    const { node, actor, task, inputLog, fanOut } = coroutine;
    const calls = coroutine.awaited().map((call) => [call.position, message(call)]);
    return JSON.stringify([
      node.name,
      actor,
      task,
      run.argsOf.get(coroutine),
      inputLog.entries,
      fanOut?.replies,
      calls,
    ]);
  });
  const unawaited = world.calls.filter((call) => !call.caller);
  const servers = world.serverStates().map(({ rows, durable, volatile }) => [rows, durable, volatile]);
  const claims = journal.transactions.map(({ id, startTs, commitTs, lockedAt, completedAt }) =>
    String([id, startTs, commitTs, [...(lockedAt ?? [])], Number.isFinite(completedAt)]),
  );
  return JSON.stringify([
    coroutines.sort(),
    unawaited.map((call) => JSON.stringify([message(call), run.losable.has(call)])).sort(),
    textOf(servers, new Map()),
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

  /** `unspoilt` is a run that has followed the path, and that nothing else needs. */
  function tryStep(path, step, answers = [], unspoilt = undefined) {
    const run = unspoilt ?? newRun(setup, budget);
    if (!unspoilt) for (const move of path) run.take(move);
    const { asked, error } = run.take({ step, answers });
    const reached = [error ? ended : stateOf(run, [...path, { step, answers }])];
    if (error) outcomes.add(outcomeOf({ transactions: [] }, error));
    for (const [firsts, count] of asked.slice(answers.length).entries()) {
      for (let answer = 1; answer < count; answer++)
        reached.push(...tryStep(path, step, [...answers, ...Array(firsts).fill(0), answer]));
    }
    return reached;
  }

  function stateOf(run, path) {
    const key = merges ? fingerprint(run) : states.size;
    if (!states.has(key)) {
      const faultOfStep = run.offers().map(({ fault }) => fault);
      const canFinish = faultOfStep.every(Boolean) && run.execution.world.coroutines().length === 0;
      if (canFinish) outcomes.add(outcomeOf(run.execution.journal, conclude(run)));
      states.set(key, { path, faultOfStep, canFinish, next: [], run: canFinish ? undefined : run });
    }
    return states.get(key);
  }

  tryStep([], undefined);
  for (const state of states.values()) {
    if (states.size > maxStates) return undefined;
    state.faultOfStep.forEach((fault, step) => {
      const next = tryStep(state.path, step, [], state.run);
      state.run = undefined;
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
