import { z } from 'zod';
import { LEVELS } from '../history/levels';
import { FAULT_KINDS, type FaultProfile } from '../model/faults';
import { MAX_KEYS } from '../model/settings';
import type { AdapterDefinition, ClusterDefinition, ClusterNode } from '../nodes/types';
import { nearest, nearMiss } from '../support/nearest';
import type { Invariant, Workload } from '../workload/workload';

/** What users' definitions must look like. Their files are not type-checked when loaded, so this is the only guard. */

type EveryField<Definition> = Record<keyof Definition, z.ZodType>;

/** An object with no other fields than these. */
export function strict<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const hint = (field: string): string =>
    `Unrecognized key: "${field}" (the nearest is ${nearest(field, Object.keys(shape))})`;
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? hint(issue.keys[0]) : undefined),
  });
}

const anyFunction = z.custom<object>((value) => typeof value === 'function', 'expected a function');
const code = anyFunction.refine(
  (value) => !value.constructor.name.startsWith('Async'),
  'cannot be async, since a run cannot wait for a promise',
);
const faults = z.array(z.enum(FAULT_KINDS)).optional();
const name = z.string().min(1);
export const KEYS = z.array(name).min(1).max(MAX_KEYS);
const summary = z.string().optional();
const operation = z.looseObject({ op: name }).superRefine((given, context) => {
  for (const field of Object.keys(given)) {
    const meant = nearMiss(field, ['op', 'key', 'to', 'value']);
    if (meant && !(meant in given)) context.addIssue(`${field} looks like a slip for ${meant}`);
  }
});
const env = z.record(z.string(), z.string().optional()).optional();
const invariant = strict({
  name,
  always: z.boolean().optional(),
  appliesAt: code.optional(),
  check: code,
} satisfies EveryField<Invariant>);

// The strict ones would otherwise pass a sweep with a misspelt `invariants` or `always` silently left out.
const SHAPES = {
  model: z.object({
    deploy: code,
    begin: code,
    name,
    summary,
    promise: z.enum(LEVELS),
    rules: z.object({}),
    groupOf: code.optional(),
    closingJob: z.object({ run: code }).optional(),
    assumesAway: faults,
    assumptions: z.array(z.string()).optional(),
    idleRequests: z.array(z.string()).optional(),
    settings: z.array(z.object({ name, default: z.union([z.number(), z.string()]) })).optional(),
    probes: z.array(z.object({ name, applies: code.optional() })).optional(),
    invariants: z
      .array(
        z
          .object({ name, always: z.boolean().optional(), keep: code.optional(), check: code })
          .refine(({ always, keep }) => always || !keep, 'has `keep`, which needs `always: true`'),
      )
      .optional(),
  }),
  workload: strict({
    transaction: code,
    name,
    summary,
    keys: z.union([code, KEYS], 'expected a list of keys, or a function that gives one').optional(),
    initial: code.optional(),
    operations: z.object({}).catchall(anyFunction).optional(),
    invariants: z.array(invariant).optional(),
    equip: code.optional(),
    exploredClients: z.int().min(1).optional(),
    explored: z.array(z.array(operation)).min(1).optional(),
  } satisfies EveryField<Omit<Workload, 'isUsers'>>),
  'fault profile': strict({
    name,
    summary,
    always: faults,
    sometimes: faults,
    intensity: z.number().positive().optional(),
  } satisfies EveryField<FaultProfile>),
  adapter: z
    .strictObject({
      open: anyFunction,
      name,
      summary,
      promise: z.enum(LEVELS),
      instances: z.enum(['one', 'per-client']).optional(),
      survivesRestart: z.boolean().optional(),
    } satisfies EveryField<AdapterDefinition>)
    .refine(
      ({ instances, survivesRestart }) => !survivesRestart || instances !== 'per-client',
      "survivesRestart is for a single instance, so it cannot go with instances: 'per-client'",
    ),
  cluster: strict({
    name,
    summary,
    promise: z.enum(LEVELS),
    assumesAway: faults,
    env,
    nodes: z.record(
      z.string(),
      strict({ run: name, args: z.array(z.string()).optional(), env } satisfies EveryField<ClusterNode>),
    ),
    client: name,
  } satisfies EveryField<ClusterDefinition>),
  demo: z.object({ tell: code, name, summary: z.string() }),
};

export type Kind = keyof typeof SHAPES;

/** The first thing that is wrong with a definition, if anything is. */
export function flawOf(kind: Kind, definition: unknown): string | undefined {
  return firstFlaw(SHAPES[kind], definition);
}

function slipFor(path: readonly PropertyKey[], value: unknown): string {
  const field = path.at(-1);
  const owner = path.slice(0, -1).reduce((part, step) => (part as Record<PropertyKey, unknown>)?.[step], value);
  if (typeof field !== 'string' || field in Object(owner)) return '';
  const slip = Object.keys(Object(owner)).find((given) => nearMiss(given, [field]));
  return slip === undefined ? '' : `, and ${slip} looks like a slip for it`;
}

export function firstFlaw(shape: z.ZodType, value: unknown): string | undefined {
  const issue = shape.safeParse(value).error?.issues[0];
  if (issue === undefined) return undefined;
  const problem = issue.message.replace(/^Invalid \w+: /, '') + slipFor(issue.path, value);
  return issue.path.length > 0 ? `${issue.path.join('.')}: ${problem}` : problem;
}
