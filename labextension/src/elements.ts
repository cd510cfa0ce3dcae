/** The few elements that we add to Elyra's own forms and dialogs. */

export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: Partial<HTMLElementTagNameMap[K]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function button(label: string, onclick: () => void): HTMLButtonElement {
  return element('button', { type: 'button', className: 'elyra-shm-button', onclick }, label);
}

/** Replace an element's children only if they differ, so that the focus stays where it is. */
export function fill(parent: Element, children: Element[]): void {
  const shown = [...parent.children];
  const isEachShown = children.every((child, index) => child.isEqualNode(shown[index] ?? null));
  if (!isEachShown || shown.length !== children.length) {
    parent.replaceChildren(...children);
  }
}
