import * as coordinator from './coordinator';
import * as participant from './participant';
import { commit, get, validate } from './transaction';

/** Every rule that a variant can replace. Rules call each other through `.rules`, so a replacement holds everywhere. */
export const rules = { get, validate, commit, ...coordinator, ...participant };

type Rules = typeof rules;

export interface TwoPhaseRules extends Rules {}
