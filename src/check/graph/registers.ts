import type { Atom, ObservedOperation } from '../../history/observed';
import type { Dependencies } from './dependencies';
import { NONE } from './digraph';
import type { KeyLog } from './keys';
import { KeyVersions } from './versions';

type RegisterRead = ObservedOperation & { kind: 'read' };

/** Draws the dependencies on one register, and reports its flaws. */
export function traceRegister(log: KeyLog, dependencies: Dependencies): void {
  const { operations, owners } = log;
  const register = new KeyVersions(log, dependencies);
  let transaction = NONE;
  let writesSoFar = 0;
  /** What the transaction last read or wrote. */
  let expected: Atom | null | undefined;
  for (let i = 0; i < operations.length; i++) {
    const operation = operations[i];
    if (operation.kind === 'read-list') continue;
    if (owners[i] !== transaction) {
      transaction = owners[i];
      writesSoFar = 0;
      expected = undefined;
    }
    const { value } = operation;
    if (operation.kind !== 'read') writesSoFar++;
    else if (value !== expected) {
      if (expected !== undefined) register.report('internal', [transaction], value, expected);
      traceRead(register, transaction, operation, writesSoFar);
    }
    expected = value;
  }
  const installed = register.versions.filter((version) => version.tookEffect);
  register.order(register.initial, installed);
}

function traceRead(register: KeyVersions, reader: number, read: RegisterRead, writesSoFar: number): void {
  const { value, initial = null } = read;
  let version = register.initial;
  if (value !== initial) {
    const write = value === null ? undefined : register.writes.get(value);
    if (write === undefined) {
      register.report('garbage-read', [reader], value, initial);
      return;
    }
    version = write.version;
    if (version.writer === reader) {
      if (write.rank >= writesSoFar) register.report('future-read', [reader], value);
      return;
    }
    if (!register.readFrom(write, reader)) return;
  }
  if (writesSoFar === 0) register.observe(version, reader, register.writtenBy(reader), value);
}
