import type { Model } from '../../../src/modelling';
import { asyncCommitBugs } from './async-commit';
import { gcBugs } from './gc';
import { rollbackBugs } from './rollback';

export const tikvBugs: readonly Model[] = [...rollbackBugs, ...asyncCommitBugs, ...gcBugs];
