import type { Workload } from '../../src/modelling';
import { bank } from './bank';
import { counters } from './counters';
import { doctors } from './doctors';
import { indexing } from './indexing';
import { listAppend } from './list-append';
import { registers } from './registers';

export const workloads: readonly Workload[] = [registers, listAppend, bank, counters, doctors, indexing];

/** Without `--workload`, each seed draws one of these. Registers have the most kinds of operation, so count thrice. */
export const defaultMix: readonly Workload[] = [
  registers,
  registers,
  registers,
  listAppend,
  listAppend,
  bank,
  counters,
  doctors,
];
