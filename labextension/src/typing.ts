/**
 * Holds back keys typed in our field until the typing pauses.
 *
 * Elyra redraws the whole canvas on each key, which blocks the page for seconds on a large
 * pipeline. Held back, the note comes at once, and Elyra redraws once.
 */
import { Field } from './elyra-dom';

const PAUSE_MS = 500;

export class Typing {
  /** What is typed and not yet Elyra's. */
  held: (Field & { text: string }) | null = null;

  private timer = 0;
  private readonly listening = new AbortController();

  constructor(root: HTMLElement, fields: () => Field[], onHeld: () => void) {
    const options = { capture: true, signal: this.listening.signal };
    const hold = (event: Event): void => {
      const field = fields().find(({ input }) => input === event.target);
      if (field && field.nodeId !== undefined && event.isTrusted) {
        event.stopPropagation();
        this.held = { ...field, text: field.input.value };
        window.clearTimeout(this.timer);
        this.timer = window.setTimeout(this.release, PAUSE_MS);
        onHeld();
      }
    };
    root.addEventListener('input', hold, options);
    // Whatever could save, export or close the form comes after one of these. Moves count,
    // because a redraw between a press and its release would swallow the click.
    for (const type of ['pointermove', 'pointerdown', 'focusout', 'change']) {
      window.addEventListener(type, this.release, options);
    }
    window.addEventListener('keydown', (key) => isCommand(key) && this.release(), options);
  }

  dispose(): void {
    this.listening.abort();
    window.clearTimeout(this.timer);
  }

  private readonly release = (): void => {
    const { held } = this;
    this.held = null;
    if (held) {
      enter(held.input, held.text);
    }
  };
}

/** Give a React input a value, as if the user had typed it. */
export function enter(input: HTMLInputElement, text: string): void {
  if (input.value !== text) {
    // Past the setter that React puts on the element, or it would see no change.
    Reflect.set(HTMLInputElement.prototype, 'value', text, input);
  }
  input.dispatchEvent(new Event('input', { bubbles: true }));
}

function isCommand(key: KeyboardEvent): boolean {
  return key.ctrlKey || key.metaKey || key.altKey;
}
