import { type Call, isFaultMove, type Move, nextMoveOf, wakingOf } from '../kernel/node';
import type { MessageStep, Step } from '../kernel/steps';
import { Strategy } from '../kernel/strategy';
import type { World } from '../kernel/world';
import type { FaultKind } from '../model/faults';
import type { Random } from '../support/random';

/** Enough for a few round trips. An actor that needs more is waiting for someone else. */
const MAX_EXTRA_STEPS = 12;

/** A request that the steps do not name is an old one renamed, or an added one, answered at once or when needed. */
const ROLES = ['renamed', 'renamed', 'prompt', 'late'] as const;
const PUSH_PROBABILITIES = [0, 0.5, 1];
const MEAN_SLIPS = [0, 1, 1, 2, 4];
/** Most faults strike a message that nobody needs, so a run can bear many. */
const MEAN_FAULTS = [0, 4, 8, 16];

type Role = (typeof ROLES)[number];

/**
 * Follows steps that were recorded before an edit of the transactions or of the model. The edit may cost an actor a round
 * trip that the steps do not have. A replay would leave that actor behind for good, with all who wait for it. Here it
 * takes the steps that it lacks, and so keeps its place in the schedule.
 */
export class Guided extends Strategy {
  /** The requests in whose place the model has sent one that the steps do not name. */
  readonly replaced = new Set<string>();
  private readonly named = new Set<string>();
  private readonly lastMention = new Map<string, number>();
  private readonly roles = new Map<string, Role>();
  private readonly pushProbability: number;
  private readonly slipProbability: number;
  private readonly faultProbability: number;
  private index = 0;

  /**
   * `guess` is the role of every new request or, to draw those and make a few slips, a source of randomness. In place of
   * slips, `faults` may strike, since a fault often does what took a transaction that the edit has removed.
   */
  constructor(
    world: World,
    private readonly steps: readonly Step[],
    private readonly guess: Role | Random,
    private readonly faults: readonly FaultKind[] = [],
  ) {
    super(world);
    for (const [index, step] of steps.entries()) {
      if ('request' in step) {
        this.named.add(step.request);
        this.lastMention.set(nameOf(step.by, step.request, step.key), index);
      } else if (step.do === 'wake') this.lastMention.set(step.by, index);
    }
    this.pushProbability = this.random?.pick(PUSH_PROBABILITIES) ?? 0;
    this.faultProbability = faults.length > 0 ? this.random!.pick(MEAN_FAULTS) / steps.length : 0;
    this.slipProbability = this.faultProbability > 0 ? 0 : (this.random?.pick(MEAN_SLIPS) ?? 0) / steps.length;
  }

  step(): boolean {
    const { random, world } = this;
    const step = this.steps[this.index++];
    if (step === undefined) return false;
    if (random?.chance(this.faultProbability)) this.strike(random);
    if (random?.chance(this.slipProbability)) {
      if (random.chance(0.25)) return true;
      for (let slips = random.between(1, 4); slips > 0; slips--) {
        const moves = world.enabled().filter((move) => !isFaultMove(move));
        if (moves.length > 0) world.apply(random.pick(moves));
      }
    }
    // An added request may have a name that later steps use, so at times any request of the actor is pushed on.
    const pushes = random?.chance(this.pushProbability) ?? false;
    for (let extra = 0; extra <= MAX_EXTRA_STEPS; extra++) {
      if (world.take(step) || ('request' in step && this.takeRenamed(step)) || !this.catchUp(step, pushes)) break;
    }
    const isPrompt = (call: Call): boolean => this.roleOf(call) === 'prompt';
    for (let extra = 0; random && extra < MAX_EXTRA_STEPS && this.advanceFirst(isPrompt); extra++);
    return true;
  }

  private get random(): Random | undefined {
    return typeof this.guess === 'object' ? this.guess : undefined;
  }

  private strike(random: Random): void {
    const { world } = this;
    const moves = world.enabled().filter((move) => isFaultMove(move) && this.faults.includes(kindOf(move)!));
    if (moves.length === 0) return;
    // By kind first, or most would be crashes of idle servers.
    const kind = random.pick([...new Set(moves.map(kindOf))]);
    const move = random.pick(moves.filter((each) => kindOf(each) === kind));
    world.apply(move);
    if (move.do === 'crash') world.apply({ ...move, do: 'restart' });
  }

  private roleOf({ request: { type } }: Call): Role | undefined {
    if (this.named.has(type)) return undefined;
    if (!this.roles.has(type)) this.roles.set(type, this.random?.pick(ROLES) ?? (this.guess as Role));
    return this.roles.get(type);
  }

  private takeRenamed(step: MessageStep): boolean {
    const isTaken = this.world.calls.some(
      (call) =>
        call.actor === step.by &&
        this.roleOf(call) === 'renamed' &&
        this.world.take({ ...step, request: call.request.type }),
    );
    if (isTaken) this.replaced.add(step.request);
    return isTaken;
  }

  /** Takes a step that the actor lacks before it can take this one. */
  private catchUp(step: Step, pushes: boolean): boolean {
    if (!('by' in step)) return false;
    const isNoLongerNamed = (name: string): boolean => (this.lastMention.get(name) ?? -1) < this.index;
    const isDue = ({ actor, request: { type, key } }: Call): boolean =>
      (step.do === 'begin' || actor === step.by) &&
      ((step.do === 'reply' && step.request === type && step.key === key) || isNoLongerNamed(nameOf(actor, type, key)));
    // Whichever transaction first needs a connection opens it.
    const isHandshake = ({ actor, stream, request }: Call): boolean =>
      actor === step.by && stream !== undefined && (stream.leg === 'opening' || request.type === 'accept');
    if (
      this.advanceFirst((call) => isDue(call) || isHandshake(call)) ||
      (pushes && this.advanceFirst(({ actor }) => actor === step.by))
    )
      return true;
    const sleeper = this.world
      .nodeOf(step.by)
      ?.coroutines.find(({ waitsFor, actor }) => waitsFor === 'wake' && (pushes || isNoLongerNamed(actor)));
    if (sleeper) this.world.apply(wakingOf(sleeper));
    return sleeper !== undefined;
  }

  /** A parked call is helped on by what its server has scheduled for that key. */
  private advanceFirst(isWanted: (call: Call) => boolean): boolean {
    for (const call of this.world.calls) {
      // A machine's timer is most often a timeout, which would take its actor off the schedule.
      if (!isWanted(call) || (call.scheduledMilliseconds > 0 && call.to.handler?.machine)) continue;
      const next =
        call.state === 'parked' ? call.to.scheduled.find(({ request }) => request.key === call.request.key) : call;
      if (next === undefined) continue;
      this.world.apply(nextMoveOf(next)!);
      return true;
    }
    return false;
  }
}

function nameOf(actor: string, request: string, key: string | undefined): string {
  return `${actor} ${request} ${key}`;
}

/** A client's crash is given no kind, since that client would take no more of the steps. */
function kindOf(fault: Move): FaultKind | undefined {
  if (fault.do === 'drop') return fault.call.state === 'reply' ? 'lost-reply' : 'lost-request';
  if (fault.do === 'crash') return fault.node.server && 'server-crash';
  return fault.do === 'timeout' ? 'delay' : fault.do === 'duplicate' ? 'duplicate' : 'disturbance';
}
