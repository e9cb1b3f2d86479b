import type { Request } from '../../kernel/effects';
import type { Activities, Activity, CallStatus, Change, Delivery } from './activity';
import type { Context } from './context';
import type { Handling } from './servers';
import type { Steps } from './steps';

const LOST: CallStatus = { state: 'lost' };

export function isCrash({ action }: Handling): boolean {
  return action === 'crash' || action === 'reboot';
}

/** What a server's step does beyond the server: to the calls that it had left waiting, and to its own work. */
export class Effects {
  constructor(
    private readonly context: Context,
    private readonly activities: Activities,
    private readonly steps: Steps,
  ) {}

  /** An activity once the step has answered its calls or, being a crash, lost them and ended its processes. */
  onBystander(activity: Activity, handling: Handling): Activity {
    const { next, answers } = handling;
    if (isCrash(handling)) {
      const { name } = this.context.system.servers[next.index];
      const left = activity.client === undefined ? this.steps.crashed(activity, name) : activity;
      return this.activities.withParked(left, next.index, () => LOST);
    }
    if (answers.length === 0) return activity;
    return this.activities.withParked(activity, next.index, (parked) => {
      const answer = answers.find(({ label }) => label === parked.value);
      return answer ? { state: 'reply', value: answer.reply } : parked;
    });
  }

  /** The answers come first, and may reach other calls of the very waiter whose request was delivered. */
  onSender(activity: Activity, delivery: Delivery, handling: Handling): Activity {
    const { activities, context } = this;
    let { event } = delivery;
    let sender = this.onBystander(activity, handling);
    if (sender !== activity && 'waiter' in event)
      event = { ...event, waiter: this.onBystander(activities.with(activity, [event.waiter]), handling).waiters[0] };
    sender = this.steps.delivered(sender, { ...delivery, event }, handling);
    const { actor, from, to } = delivery.message;
    for (const { task, body, data } of handling.forCaller) {
      if (body) {
        // Such a task only waits at first, so it starts in one way.
        [{ activity: sender }] = activities.spawn(this.steps.change(sender, 0), [
          context.origin(from, actor, task!, body, data.data),
        ]);
      } else {
        const message = context.message(actor, from, context.system.servers[to].name, data.data as Request);
        sender = activities.with(sender, sender.waiters, [...sender.orphans, activities.orphan(message, 'scheduled')]);
      }
    }
    return sender;
  }

  /** Adds what the step has scheduled and spawned to the servers' activity, which `change` holds. */
  onWork(change: Change, { scheduled, spawns }: Handling): readonly Change[] {
    const { activities } = this;
    const { waiters, orphans } = change.activity;
    const timers = scheduled.map((message) => activities.orphan(message, 'scheduled'));
    const activity = activities.with(change.activity, waiters, [...orphans, ...timers]);
    return activities.spawn({ ...change, activity }, spawns);
  }
}
