import { groupingOf } from '../model/groups';
import { uncounted } from '../model/rules';
import { clientName } from '../run/client';
import type { Scenario, Setup } from '../run/scenario';
import { Random } from '../support/random';
import { keysOf } from '../workload/operations';
import type { PlannedTransaction } from '../workload/workload';
import { drawReader, drawSetup } from './draw';
import { type Lead, type SimulatedRun, type SimulationOptions, simulateSetup } from './simulate';

/** What a seed may spend on branches. One whose own run is longer gets a single round. */
const [MOST_ROUNDS, STEPS_FOR_BRANCHES] = [64, 60_000];
/** Each round looks at so many more seeds of a sample, and a lead is followed until as many have shown it too. */
const SIGHTINGS = 2;
const FIRST_SAMPLE_SEED = 2 ** 40;
const NEWCOMERS = [2, 4, 6];
const READER_SHARE = 0.8;
const HEAD_STARTS = [0, 0, 0, 1, 1, 3];

/** The leads of each seed of a scenario's sample, as far as they have been needed. Every thread and shard has the same. */
const samples = new WeakMap<Scenario, (readonly string[])[]>();

function leadsOfSample(scenario: Scenario, index: number): readonly string[] {
  const sample = samples.get(scenario) ?? [];
  samples.set(scenario, sample);
  const seed = FIRST_SAMPLE_SEED + index;
  const run = (): SimulatedRun => simulateSetup(drawSetup(scenario, seed), scenario.faults, seed);
  sample[index] ??= uncounted(scenario.model.rules, run).basis.leads;
  return sample[index];
}

/** For a caller that watches which code each seed runs, and must not see the sample's. */
export function runWholeSample(scenario: Scenario): void {
  for (let index = 0; index < SIGHTINGS * MOST_ROUNDS; index++) leadsOfSample(scenario, index);
}

/**
 * Runs a seed. Where a variant breaks an invariant of its base and no client sees harm, the run is taken on from that
 * state in other ways, and the first such branch that fails is the seed's run. A lead that one seed in n shows gets
 * about n branches, so a variant that rightly breaks an invariant in every run costs about twice as much as its base.
 */
export function simulate(scenario: Scenario, seed: number, options: SimulationOptions = {}): SimulatedRun {
  const trunk = simulateSetup(drawSetup(scenario, seed), scenario.faults, seed, options);
  let open = trunk.violation ? [] : trunk.leads.map((lead) => ({ lead, sightings: 0 }));
  for (let round = 0, spent = 0; round < MOST_ROUNDS && open.length > 0 && spent < STEPS_FOR_BRANCHES; round++) {
    for (const each of open) {
      const [setup, branch] = drawBranch(scenario, trunk, each.lead, `${seed} ${each.lead.name} ${round}`);
      const run = simulateSetup(setup, scenario.faults, seed, { branch });
      if (run.violation) {
        for (const trace of [options.trace, options.auditTrace]) trace?.entries.splice(0);
        return options.trace ? simulateSetup(setup, scenario.faults, seed, { ...options, branch }) : run;
      }
      spent += run.steps;
      for (let index = SIGHTINGS * round; index < SIGHTINGS * (round + 1) && spent < STEPS_FOR_BRANCHES; index++)
        if (leadsOfSample(scenario, index).includes(each.lead.name)) each.sightings++;
    }
    open = open.filter(({ sightings }) => sightings < SIGHTINGS);
  }
  return trunk;
}

/** Each client ends with the transaction that it has begun or waits to begin, unless the user has said how many there are. */
function drawBranch(
  { settings, transactions: given }: Scenario,
  { setup, history }: SimulatedRun,
  lead: Lead,
  seed: string,
): [Setup, NonNullable<SimulationOptions['branch']>] {
  const branch = { trunk: setup, event: lead.event, seed, newcomers: [] };
  // A user's invariant may count on the plan as it was drawn, such as on its ids.
  const isChecked = setup.workload?.isUsers && setup.workload.invariants?.length;
  if (given || settings.clients || settings.transactions || isChecked) return [setup, branch];
  const random = new Random(`branch ${seed}`);
  const ended = new Set(
    history.transactions.filter(({ completedAt }) => completedAt <= lead.clock).map(({ id }) => id),
  );
  const busy = new Set<number>();
  const kept = setup.transactions.filter(({ id, client }) => ended.has(id) || (!busy.has(client) && busy.add(client)));
  const added = drawNewcomers(setup, kept, lead.key, random);
  const newcomers = added.map(({ client }) => ({
    name: clientName(client),
    event: Math.max(0, lead.event - random.below(8 << random.below(5))),
    steps: random.pick(HEAD_STARTS),
  }));
  return [
    { ...setup, transactions: [...kept, ...added] },
    { ...branch, newcomers },
  ];
}

/**
 * A user's workload may count on only its own transactions running, once each. So its newcomers are ones not yet
 * begun.
 */
function drawNewcomers(
  setup: Setup,
  kept: readonly PlannedTransaction[],
  key: string | undefined,
  random: Random,
): PlannedTransaction[] {
  const { model, settings, keys, transactions, workload } = setup;
  const isFree = !workload!.isUsers;
  const allowed = transactions.filter((each) => isFree || !kept.includes(each));
  const onKey = allowed.filter(({ operations }) => key !== undefined && keysOf([operations]).includes(key));
  const spare = onKey.length > 0 ? onKey : allowed;
  const clients = Math.max(...kept.map(({ client }) => client));
  const added: PlannedTransaction[] = [];
  for (const count = random.pick(NEWCOMERS); added.length < count && spare.length > 0; ) {
    const operations =
      isFree && random.chance(READER_SHARE)
        ? drawReader(keys, groupingOf(model, settings), random, key)
        : spare.splice(random.below(spare.length), 1)[0].operations;
    added.push({ id: transactions.length + added.length + 1, client: clients + added.length + 1, operations });
  }
  return added;
}
