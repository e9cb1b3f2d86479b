import { FAULT_KINDS, type FaultProfile } from '../src/modelling';

/** The first is the default. */
export const faultProfiles: readonly FaultProfile[] = [
  {
    name: 'swarm',
    summary: 'a different mix for each seed, of all that the model does not assume away',
    sometimes: FAULT_KINDS.filter((kind) => kind !== 'disk-error'),
  },
  {
    name: 'maelstrom',
    summary: "Maelstrom's, and the default with --node: delays, and partitions between nodes",
    sometimes: ['delay', 'reordering', 'partition'],
  },
  { name: 'none', summary: 'a healthy network, whose latency still varies a little' },
  {
    name: 'network',
    summary: 'delays, reordering, losses and partitions',
    always: ['delay', 'reordering'],
    sometimes: ['lost-request', 'lost-reply', 'duplicate', 'partition', 'one-way-partition'],
  },
  {
    name: 'crashes',
    summary: 'clients and servers crash, and servers fail over',
    always: ['client-crash', 'server-crash', 'disturbance'],
  },
  {
    name: 'clocks',
    summary: 'stalls, skewed clocks and leases that end early',
    always: ['stall', 'lease-expiry', 'clock-skew'],
  },
  {
    name: 'clock-beyond-bound',
    summary: 'clocks that are off by more than the model allows for, even if it assumes that away',
    always: ['clock-beyond-bound', 'delay', 'reordering'],
  },
  {
    name: 'duplicates',
    summary: 'late duplicates, even if the model assumes them away, among slow clients',
    always: ['duplicate', 'delay'],
    sometimes: ['lease-expiry'],
    intensity: 3,
  },
  {
    name: 'disk-errors',
    summary: "a cluster's writes and syncs fail with EIO or ENOSPC, among crashes and delays",
    always: ['disk-error'],
    sometimes: ['server-crash', 'delay'],
  },
];
