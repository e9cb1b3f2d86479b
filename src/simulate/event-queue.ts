/** A binary min-heap of events by virtual time. Ties fall in an order that depends only on the pushes so far. */
export class EventQueue<Event> {
  size = 0;
  /** The time of the event that was last popped. */
  time = 0;
  private readonly times: number[] = [];
  private readonly events: Event[] = [];

  push(time: number, event: Event): void {
    const { times, events } = this;
    let index = this.size++;
    while (index > 0) {
      const parent = (index - 1) >> 1;
      if (times[parent] <= time) break;
      times[index] = times[parent];
      events[index] = events[parent];
      index = parent;
    }
    times[index] = time;
    events[index] = event;
  }

  pop(): Event {
    const { times, events } = this;
    const first = events[0];
    this.time = times[0];
    const size = --this.size;
    const time = times[size];
    let index = 0;
    for (let child = 1; child < size; child = 2 * index + 1) {
      // No branch, since the processor cannot predict this one. Just past the end lies `time`, which stops the loop.
      child += Number(times[child + 1] < times[child]);
      if (times[child] >= time) break;
      times[index] = times[child];
      events[index] = events[child];
      index = child;
    }
    times[index] = time;
    events[index] = events[size];
    return first;
  }

  /** Empties the queue. */
  takeAll(): [time: number, event: Event][] {
    const all = this.events.slice(0, this.size).map((event, at): [number, Event] => [this.times[at], event]);
    this.size = 0;
    return all;
  }

  /** The time of the event that `pop` would give. */
  get nextTime(): number {
    return this.size > 0 ? this.times[0] : Number.POSITIVE_INFINITY;
  }
}
