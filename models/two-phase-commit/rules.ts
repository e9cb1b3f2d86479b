import * as coordinator from './coordinator';
import * as participant from './participant';
import { commit, get, validate } from './transaction';

type Rules = Omit<typeof import('./transaction'), 'TwoPhaseTransaction'> & typeof coordinator & typeof participant;

export interface TwoPhaseRules extends Rules {}

/** Every rule that a variant can replace. Rules call each other through `.rules`, so a replacement holds everywhere. */
export const rules: TwoPhaseRules = { get, validate, commit, ...coordinator, ...participant };
