import type { Model } from '../../model/model';
import { InputError } from '../../support/input-error';
import { adapterModel } from '../model';
import { Program } from './program';

const programs = new Map<string, Program>();
const models = new WeakMap<Program, Model>();

/** Each thread starts a command once, and it serves every run until the thread ends. */
function started(command: string): Program {
  const key = JSON.stringify([process.cwd(), command]);
  if (programs.get(key)?.hasEnded !== false) programs.set(key, new Program(command));
  return programs.get(key)!;
}

export function programModel(command: string): Model {
  if (command.trim() === '') throw new InputError("--program needs a command, such as 'python3 store.py'");
  const program = started(command);
  const model =
    models.get(program) ??
    adapterModel(program.manifest, {
      runtime: () => started(command),
      output: "The program's standard error",
      assumptions: ['The program uses no file, socket, clock or randomness of its own.'],
      stepCost: 16,
      program: command,
    });
  models.set(program, model);
  return model;
}
