import { z } from 'zod';
import { storedSpec } from '../load/paths';
import type { ScenarioSpec } from '../run/scenario';
import { emptyBasis, PARTS_OF_A_BASIS } from '../support/basis';
import { byName } from '../support/by-name';
import type { Tally } from './tally';

/** The shapes of what travels between machines, in result files and through a queue. */

export type TravellingSpec = ScenarioSpec & { readonly model: string };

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

export const specSchema: z.ZodType<TravellingSpec> = z.strictObject({
  model: z.string(),
  bug: name,
  workload: name,
  faults: name,
  level: name,
  set: z.record(z.string(), z.union([z.number(), z.string()])).optional(),
  txn: z.array(z.string()).optional(),
});

export const tallySchema: z.ZodType<Tally> = z.object({
  seeds: count,
  steps: count,
  idleSteps: count,
  transactions: count,
  committed: count,
  // This and `rules` came with version 2 of a shard's result.
  committedWriters: count.default(0),
  digest: z.tuple([z.uint32(), z.uint32()]),
  faults: counts,
  probes: counts,
  rules: counts.prefault({}),
  windows: table(counts),
  causes: table(z.object({ seed: count, count })),
  inconclusive: count,
  firstInconclusive: count.optional(),
  // These two came with version 3.
  basis: z
    .partialRecord(z.enum(PARTS_OF_A_BASIS), z.array(z.string()))
    .transform((given) => ({ ...emptyBasis(), ...given }))
    .default(emptyBasis),
  error: z.object({ seed: count.optional(), message: z.string() }).optional(),
  stopped: z.boolean(),
  coverage: z.array(count).optional(),
});

/** The same text on any machine, in whatever order the options were typed. A program's command stays behind. */
export function travellingSpec({ program: _program, ...spec }: TravellingSpec): TravellingSpec {
  const set = spec.set && Object.fromEntries(Object.entries(spec.set).sort());
  return specSchema.parse({ ...storedSpec(spec), set });
}
