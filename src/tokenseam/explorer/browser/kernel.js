// Tells the kernel what the user does, and knows what it has not answered yet.

export class Kernel {
  #model;
  #replies = new Map();
  #signal;

  /** It listens until `signal` is aborted. */
  constructor(model, signal) {
    this.#model = model;
    this.#signal = signal;
    this.#listen("msg:custom", ({ number, reply }) => {
      this.#replies.get(number)?.(reply);
      this.#replies.delete(number);
    });
  }

  /** The value of a trait, as the kernel last sent it. */
  get(trait) {
    return this.#model.get(trait);
  }

  /** The events that the kernel has not handled yet. */
  get unanswered() {
    return this.get("_events").filter((event) => event.number > this.get("_answered"));
  }

  /** The value of the last unanswered event of a kind, or else the kernel's own. */
  latest(name, settled = this.get(name)) {
    const event = this.unanswered.findLast((one) => one.name === name);
    return event ? event.value : settled;
  }

  /** Send an event. It replaces an unanswered one before it that sets or asks the same thing. */
  tell(name, value = null, onReply = null) {
    const number = Math.max(this.get("_events").at(-1)?.number ?? 0, this.get("_answered")) + 1;
    const events = this.unanswered;
    const last = events.at(-1);
    const isRepeat = last?.name === name && last.value?.name === value?.name;
    if (isRepeat) this.#replies.delete(events.pop().number);
    if (onReply) this.#replies.set(number, onReply);
    this.#model.set("_events", [...events, { number, name, value }]);
    this.#model.save_changes();
  }

  /** Call a function now, and whenever one of some traits has changed. */
  watch(traits, show) {
    // A host may set the traits of one message one by one, so wait until it has set them all.
    for (const trait of traits) this.#listen(`change:${trait}`, () => queueMicrotask(show));
    show();
  }

  #listen(name, listener) {
    this.#model.on(name, listener);
    this.#signal.addEventListener("abort", () => this.#model.off(name, listener));
  }
}
