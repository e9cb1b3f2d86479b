import { dequal } from 'dequal';
import { catalogue } from '../../../models';
import { type Challenge, challenges } from '../../../sims/challenges';
import type { SavedCase } from '../../replay/case';
import { parseCase } from '../../replay/case-file';
import { named } from '../../support/input-error';
import { newCase } from '../position';

/** All that the page's address holds. */
export interface Place {
  readonly challenge?: Challenge | undefined;
  readonly played: SavedCase;
  readonly isFinished?: boolean | undefined;
}

export function startOf(challenge: Challenge | undefined): Place {
  return { challenge, played: newCase(challenge ?? { model: catalogue[0].name }, challenge?.transactions) };
}

export function placeIn(hash: string): Place {
  const given = new URLSearchParams(hash.slice(1));
  const [name, text] = [given.get('challenge'), given.get('case')];
  const challenge = name === null ? undefined : named('challenge', name, challenges);
  if (text === null) return startOf(challenge ?? challenges[0]);
  const [played, start] = [parseCase(text), startOf(challenge).played];
  // A run of something else solves no challenge.
  const fields = ['model', 'bug', 'workload', 'level', 'settings', 'initial', 'transactions'] as const;
  const isOfChallenge = fields.every((field) => dequal(played[field], start[field]));
  return { challenge: isOfChallenge ? challenge : undefined, played, isFinished: given.has('finished') };
}

export function hashOf({ challenge, played, isFinished }: Place): string {
  return `#${new URLSearchParams({
    ...(challenge && { challenge: challenge.name }),
    ...(isFinished && { finished: '1' }),
    case: JSON.stringify(played),
  })}`;
}
