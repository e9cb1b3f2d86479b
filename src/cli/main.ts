#!/usr/bin/env node
import { fstatSync, writeFileSync } from 'node:fs';
import { isatty } from 'node:tty';
import { setEnvironmentData, Worker } from 'node:worker_threads';
import { ASKED, ENDED_EARLY, STOP_REQUEST, URGED } from '../support/interruption';
import { EXIT_STATUS, type News, type Terminal } from './news';

/** This thread only listens and prints. The command runs on another, so that no amount of work can keep a signal waiting. */

/** Ctrl-C, what CI sends on a timeout, and a terminal that is closed. */
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
/** Node would take a watchdog that is still at work for a debugger, and say so. */
const WATCHDOG_MILLISECONDS = 300;
/** After a signal: when work is abandoned, and when the command is ended with what it has found so far. */
const [URGE_MILLISECONDS, END_MILLISECONDS] = [300, 1500];

const request = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
setEnvironmentData(STOP_REQUEST, request);
const terminal: Terminal = { columns: isatty(2) ? process.stderr.columns : undefined, isOutput: isatty(1) };
const command = new Worker(require.resolve('./command'), {
  argv: process.argv.slice(2),
  workerData: terminal,
  stdin: true,
});
let soFar: NonNullable<News['soFar']> = {
  report: 'INCONCLUSIVE: interrupted.',
  isJson: false,
  status: EXIT_STATUS.inconclusive,
};
const filesSoFar: string[] = [];
let hasDuties = false;
let isOutputLost = false;

/** A reader that stops early, such as `head`, is no error, and neither is a log that takes no more. */
function loseOutput({ code }: NodeJS.ErrnoException): void {
  if (code === 'EPIPE' || isOutputLost) return;
  isOutputLost = true;
  process.stderr.write(`warning: cannot write all of the standard output (${code})\n`);
}

function print(text: string | Uint8Array): void {
  try {
    // Node's stream for a file overlooks a short write.
    if (fstatSync(1).isFile()) writeFileSync(1, text);
    else process.stdout.write(text);
  } catch (error) {
    loseOutput(error as NodeJS.ErrnoException);
  }
}

/** A timer or socket that users' code has left open must not keep a finished command alive. */
function end(status: number, delay = 0): void {
  command.removeAllListeners().on('error', () => {});
  const exit = (): never => process.exit(status || (isOutputLost ? EXIT_STATUS.badInput : EXIT_STATUS.pass));
  process.stdout.write('', () => process.stderr.write('', () => (delay > 0 ? setTimeout(exit, delay) : exit())));
}

function reportSoFar(): string {
  if (!soFar.isJson) return [soFar.report, ...filesSoFar].join('\n\n');
  const files = filesSoFar.length > 0 ? filesSoFar.map((file) => JSON.parse(file)) : undefined;
  return JSON.stringify({ ...JSON.parse(soFar.report), files }, null, 2);
}

function interrupt(): void {
  if (request[0] !== 0) return;
  Atomics.store(request, 0, ASKED);
  command.postMessage('interrupt');
  setTimeout(() => Atomics.store(request, 0, URGED), URGE_MILLISECONDS);
  setTimeout(() => {
    // From now on a signal ends the process, even one that is dropping its table or waiting for a reader.
    for (const signal of SIGNALS) process.off(signal, interrupt);
    if (hasDuties || command.listenerCount('message') === 0) return;
    print(`${reportSoFar()}\n`);
    end(soFar.status);
  }, END_MILLISECONDS);
}

for (const signal of SIGNALS) process.on(signal, interrupt);
process.stdout.on('error', loseOutput);
process.stderr.on('error', () => {});
command.on('message', (news: News) => {
  if (news.output) print(news.output);
  if (news.error) process.stderr.write(news.error);
  if (news.wantsInput) process.stdin.pipe(command.stdin!);
  soFar = news.soFar ?? soFar;
  if (news.fileSoFar) filesSoFar.push(news.fileSoFar);
  hasDuties ||= news.hasDuties === true;
  if (news.status !== undefined) end(news.status, news.hasHung ? WATCHDOG_MILLISECONDS : 0);
});
// A fault of the bench itself proves nothing about the model, so it must not look like a violation.
command.on('error', (error) => {
  console.error(error);
  end(EXIT_STATUS.inconclusive);
});
command.on('exit', () => {
  process.stderr.write(`error: ${ENDED_EARLY}\n`);
  end(EXIT_STATUS.badInput);
});
