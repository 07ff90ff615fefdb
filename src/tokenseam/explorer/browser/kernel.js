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

  /** Send an event. It replaces an unanswered one before it that sets the same thing. */
  tell(name, value) {
    const events = this.unanswered;
    const last = events.at(-1);
    if (last?.name === name && last.value?.name === value?.name) events.pop();
    this.#send(events, name, value);
  }

  /** Send an event, and return a promise of the reply. An error is shown in place of a reply. */
  ask(name) {
    return new Promise((resolve) => this.#replies.set(this.#send(this.unanswered, name), resolve));
  }

  /** Call a function now, and whenever one of some traits has changed. */
  watch(traits, show) {
    let isDue = false;
    // A host may set the traits of one message one by one, so wait until it has set them all.
    const showSoon = () => {
      if (isDue) return;
      isDue = true;
      queueMicrotask(() => {
        isDue = false;
        show();
      });
    };
    for (const trait of traits) this.#listen(`change:${trait}`, showSoon);
    show();
  }

  #send(earlier, name, value = null) {
    const number = Math.max(this.get("_events").at(-1)?.number ?? 0, this.get("_answered")) + 1;
    this.#model.set("_events", [...earlier, { number, name, value }]);
    this.#model.save_changes();
    return number;
  }

  #listen(name, listener) {
    this.#model.on(name, listener);
    this.#signal.addEventListener("abort", () => this.#model.off(name, listener));
  }
}
