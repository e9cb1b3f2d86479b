import { covers, READ_RULES, type Rules } from '../../history/levels';
import type { Cycle, Flaw } from './anomaly';
import { findCycles } from './cycles';
import { trace } from './decide';
import type { IndexedHistory } from './keys';

/** What a history shows under some rules, whatever the order of its writes. */
interface Graph {
  readonly shownUnder: Rules;
  readonly found: readonly Cycle[];
  readonly flaws: readonly Flaw[];
}

/** The levels of one history ask for many of the same graphs. */
const drawnGraphs = new WeakMap<IndexedHistory, Graph[]>();

/** What is wrong in any order of writes: the flaws, and the cycles under these rules and all laxer ones, laxest first. */
export function certainFindings(history: IndexedHistory, rules: Rules): { flaws: readonly Flaw[]; graphs: Graph[] } {
  const drawn = drawnGraphs.get(history) ?? [];
  drawnGraphs.set(history, drawn);
  const draw = (shownUnder: Rules): Graph => {
    const known = drawn.find((graph) => covers(graph.shownUnder, shownUnder) && covers(shownUnder, graph.shownUnder));
    if (known !== undefined) return known;
    const dependencies = trace(history, shownUnder, 'certain');
    drawn.push({ shownUnder, flaws: dependencies.flaws, found: findCycles(dependencies) });
    return drawn[drawn.length - 1];
  };
  const { flaws } = draw(rules);
  const graphs: Graph[] = [];
  // Strictest first, since a graph without a cycle spares us all that it covers.
  for (const order of rules.realTime ? [rules, { realTime: false }] : [rules]) {
    for (const reads of READ_RULES.slice(0, READ_RULES.indexOf(rules.reads) + 1).reverse()) {
      const laxer = { ...order, reads };
      if (!drawn.some(({ shownUnder, found }) => found.length === 0 && covers(shownUnder, laxer)))
        graphs.unshift(draw(laxer));
    }
  }
  return { flaws, graphs };
}
