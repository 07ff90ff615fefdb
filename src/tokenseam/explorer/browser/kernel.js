// Tells the kernel what the user does, and knows what it has not answered yet.

export class Kernel {
  #model;
  #replies = new Map();
  #listeners = [];

  constructor(model) {
    this.#model = model;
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
  tell(name, value = null) {
    const events = this.unanswered;
    const last = events.at(-1);
    if (last?.name === name && last.value?.name === value?.name) events.pop();
    this.#send(events, { name, value, wants_reply: false });
  }

  /** Send an event, and return a promise of the reply. That is `null` if there was an error. */
  ask(name) {
    return new Promise((resolve) => {
      this.#replies.set(this.#nextNumber, resolve);
      this.#send(this.unanswered, { name, value: null, wants_reply: true });
    });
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

  disconnect() {
    for (const [name, listener] of this.#listeners) this.#model.off(name, listener);
  }

  get #nextNumber() {
    return Math.max(this.get("_events").at(-1)?.number ?? 0, this.get("_answered")) + 1;
  }

  #send(earlier, event) {
    this.#model.set("_events", [...earlier, { ...event, number: this.#nextNumber }]);
    this.#model.save_changes();
  }

  #listen(name, listener) {
    this.#model.on(name, listener);
    this.#listeners.push([name, listener]);
  }
}
