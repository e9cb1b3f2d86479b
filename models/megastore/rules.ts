import * as coordinator from './coordinator';
import * as read from './read';
import * as replica from './replica';
import * as write from './write';

type Rules = typeof read & typeof write & typeof replica & typeof coordinator;

export interface MegastoreRules extends Rules {}

/** Every rule that a variant can replace. Rules call each other through `.rules`, so a replacement holds everywhere. */
export const rules: MegastoreRules = { ...read, ...write, ...replica, ...coordinator };
