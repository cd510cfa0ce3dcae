/** Small pieces of wording that the note, the overview and the dialogs share. */
import { Changes } from './server';

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** "a, b and c", or "a and 2 more" if at most one may be named. */
export function listed(names: string[], most = Infinity): string {
  const items =
    names.length > most ? [...names.slice(0, most), `${names.length - most} more`] : [...names];
  const last = items.pop() ?? '';
  return items.length ? `${items.join(', ')} and ${last}` : last;
}

/** Exactly what is stored: "auto, RAM request 2 GB and RAM limit 4 GB". */
export function described({ size, memory, memory_limit }: Changes): string {
  const ram = [
    memory && `RAM request ${memory} GB`,
    memory_limit && `RAM limit ${memory_limit} GB`,
  ];
  return listed([size, ...ram].flatMap((part) => (part ? [part] : [])));
}
