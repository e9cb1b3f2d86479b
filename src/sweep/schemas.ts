import { z } from 'zod';
import { storedSpec } from '../load/paths';
import type { NamedSpec } from '../run/scenario';
import { type Basis, emptyBasis, PARTS_OF_A_BASIS } from '../support/basis';
import { byName } from '../support/by-name';

/** The shapes of what travels between machines, in result files and through a queue. */

const count = z.int().min(0);
/** `z.record` would drop a name such as `__proto__`. */
const table = <Value>(value: z.ZodType<Value>): z.ZodType<Record<string, Value>> =>
  z
    .custom<object>((given) => typeof given === 'object' && given !== null && !Array.isArray(given))
    .transform((given) => Object.entries(given))
    .pipe(z.array(z.tuple([z.string(), value])))
    .transform((entries) => byName(entries));
const counts = table(count);
const name = z.string().optional();

export const rangeSchema = z.object({ first: count, last: count }).refine(({ first, last }) => first <= last);

export const specSchema: z.ZodType<NamedSpec> = z.strictObject({
  model: z.string(),
  bug: name,
  workload: name,
  faults: name,
  level: name,
  set: z.record(z.string(), z.union([z.number(), z.string()])).optional(),
  txn: z.array(z.string()).optional(),
});

/** What a set of seeds came to. Plain data of bounded size, which merges in any order to the same result. */
export const tallySchema = z.object({
  seeds: count,
  steps: count,
  idleSteps: count,
  transactions: count,
  committed: count,
  /** The workload's transactions that wrote and committed. Version 1 of a shard's result lacks this and `rules`. */
  committedWriters: count.default(0),
  /** The runs' digests, summed lane by lane. */
  digest: z.tuple([z.uint32(), z.uint32()]),
  faults: counts,
  probes: counts,
  /** The calls of each rule in each seed's first run, and not in the runs that check or shrink the seed. */
  rules: counts.prefault({}),
  /** For each phase of the protocol, such as "prewrite sent", the faults that met it. */
  windows: table(counts),
  /** For each violated property, the lowest seed that broke it, and how many did. */
  causes: table(z.object({ seed: count, count })),
  /** Seeds on which a budget ran out, and the lowest of them. */
  inconclusive: count,
  firstInconclusive: count.optional(),
  /** Versions 1 and 2 lack this. */
  basis: z
    .partialRecord(z.enum(PARTS_OF_A_BASIS), z.array(z.string()))
    .transform((given): Basis => ({ ...emptyBasis(), ...given }))
    .default(emptyBasis),
  /** A mistake in the input that a run brought to light. A stray rejection does not say on which seed. */
  error: z.object({ seed: count.optional(), message: z.string() }).optional(),
  /** Set when the range ended early: its last seed failed under `bail` or hung, or the next one met the `error`. */
  stopped: z.boolean(),
  /** Under `--coverage`, for each counter in the model's code, the seeds that moved it. */
  coverage: z.array(count).optional(),
});

/** The same text on any machine, in whatever order the options were typed. A program's command stays behind. */
export function travellingSpec({ program: _program, ...spec }: NamedSpec): NamedSpec {
  const set = spec.set && Object.fromEntries(Object.entries(spec.set).sort());
  return specSchema.parse({ ...storedSpec(spec), set });
}
