/** What the command line needs in order to end a command well, whatever the code under test does. */
export { watchCommand } from '../run/watchdog/watchdog';
export { lastDuties } from '../support/last-duties';
export { describeMistake, describeRejection, mistakeIn } from '../support/mistakes';
