import type { Machine, MachineRules, Settings } from '../../src/modelling';

/**
 * Two-phase commit as Gray and Lamport specify it, where a message once sent stays for ever. Other model checkers
 * have the same machine, so it calibrates the search.
 *
 * Word 0 is the coordinator, whose decision is also the message that it has sent. Each participant then takes four
 * bits: its phase, whether it has sent "prepared", and whether the coordinator has received that.
 */
const [WORKING, PREPARED, COMMITTED, ABORTED] = [0, 1, 2, 3];
const UNDECIDED = 0;
const PHASE = 0b0011;
const SENT = 0b0100;
const RECEIVED = 0b1000;
/** The lowest bit of each participant in a word. */
const LOWEST_BITS = 0x11111111;

function participant(state: Int32Array, index: number): number {
  return (state[1 + (index >> 3)] >> ((index & 7) * 4)) & 0b1111;
}

function setParticipant(state: Int32Array, index: number, bits: number): void {
  state[1 + (index >> 3)] ^= (participant(state, index) ^ bits) << ((index & 7) * 4);
}

function build(settings: Settings): MachineRules {
  const count = Number(settings.participants);
  const initial = new Int32Array(1 + Math.ceil(count / 8));
  const next = initial.slice();
  const sorted = initial.slice();
  const members = new Uint8Array(count);
  const actions = Array.from(members, (_, index) => ({
    prepare: `participant ${index + 1} prepares`,
    abort: `participant ${index + 1} aborts`,
    receive: `the coordinator receives participant ${index + 1}'s "prepared"`,
    adopt: `participant ${index + 1} adopts the decision`,
  }));

  function decided(state: Int32Array, decision: number): Int32Array {
    next.set(state);
    next[0] = decision;
    return next;
  }

  return {
    initial,
    successors(state, move) {
      const decision = state[0];
      let allPrepared = true;
      for (let word = 0; word < next.length; word++) next[word] = state[word];
      for (let index = 0; index < count; index++) {
        const word = 1 + (index >> 3);
        const shift = (index & 7) * 4;
        const bits = (state[word] >> shift) & 0b1111;
        const others = state[word] ^ (bits << shift);
        const phase = bits & PHASE;
        allPrepared &&= (bits & RECEIVED) !== 0;
        if (phase === WORKING) {
          next[word] = others | ((PREPARED | SENT) << shift);
          move(next, actions[index].prepare);
          next[word] = others | (ABORTED << shift);
          move(next, actions[index].abort);
        }
        if (decision !== UNDECIDED && phase !== decision) {
          next[word] = others | (((bits & ~PHASE) | decision) << shift);
          move(next, actions[index].adopt);
        } else if (decision === UNDECIDED && (bits & (SENT | RECEIVED)) === SENT) {
          next[word] = others | ((bits | RECEIVED) << shift);
          move(next, actions[index].receive);
        }
        next[word] = state[word];
      }
      if (decision !== UNDECIDED) return;
      if (allPrepared) move(decided(state, COMMITTED), 'the coordinator commits');
      move(decided(state, ABORTED), 'the coordinator aborts');
    },
    check(state) {
      let committed = 0;
      let aborted = 0;
      for (let word = 1; word < state.length; word++) {
        // Both decisions have the upper bit of the phase set, and the lower one tells them apart.
        const hasDecided = (state[word] >> 1) & LOWEST_BITS;
        committed |= hasDecided & ~state[word];
        aborted |= hasDecided & state[word];
      }
      if (committed === 0 || aborted === 0) return undefined;
      return { property: 'atomicity', message: 'One participant has committed and another has aborted.' };
    },
    representative(state) {
      for (let index = 0; index < count; index++) members[index] = participant(state, index);
      sorted[0] = state[0];
      for (const [index, bits] of members.sort().entries()) setParticipant(sorted, index, bits);
      return sorted;
    },
  };
}

export const twoPhaseAbstract: Machine = {
  name: 'two-phase-abstract',
  summary: 'two-phase commit as a plain state machine, for `explore` only',
  settings: [{ name: 'participants', summary: 'resource managers that vote', default: 3, range: [1, 64] }],
  build,
};
