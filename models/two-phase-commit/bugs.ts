import { defineVariant, type Model } from '../../src/modelling';
import { twoPhaseCommit } from '.';

export const twoPhaseCommitBugs: readonly Model[] = [
  defineVariant(twoPhaseCommit, {
    name: 'participant-decides-on-timeout',
    summary: 'a prepared participant that hears nothing from the coordinator aborts by itself',
    rules: (base) => ({ onSilence: (participant, owner) => base.obey(participant, owner, 'aborted') }),
  }),
];
