/** A garbage collector that the schedule drives. A rig holds idle sessions weakly, and this is what takes them. */
export class Collector {
  refs = [];
  finalizers = [];

  /** Stand-ins for the two globals, for the rigs that are defined from now on. */
  get globals() {
    const { refs, finalizers } = this;
    return {
      WeakRef: class {
        constructor(target) {
          refs.push(Object.assign(this, { target }));
        }
        deref() {
          return this.target;
        }
      },
      FinalizationRegistry: class {
        constructor(callback) {
          this.callback = callback;
        }
        register(target, held) {
          finalizers.push({ target, run: () => this.callback(held) });
        }
      },
    };
  }

  /** Takes the session that was opened last. Its finalizer may run at once, or never. */
  collectLast(finalizes) {
    const ref = this.refs.pop();
    const finalizer = this.finalizers.find(({ target }) => target === ref.target);
    ref.target = undefined;
    if (finalizes) finalizer.run();
  }
}
