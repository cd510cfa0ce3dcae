// Runs before JupyterLab in each page of side_by_side.py.
(() => {
  // Longer timers are JupyterLab's polls, which never end.
  const SOON_MS = 500;
  const QUIET_FRAMES = 3;
  const OUR_FIELD = '[id$="_kubernetes_shared_mem_size"]';
  // The two servers' files were written at different times.
  const AGE_OF_FILE = '.jp-DirListing-itemModified';
  // Elyra takes these fields from a Python set, so their order changes with each start.
  const IN_ANY_ORDER = 'fieldset#root_pipeline_defaults';

  const pending = new Set();
  const { setTimeout, clearTimeout, fetch } = window;
  window.setTimeout = (callback, ms = 0, ...rest) => {
    const id = setTimeout(callback, ms, ...rest);
    if (ms <= SOON_MS) {
      pending.add(id);
      setTimeout(() => pending.delete(id), ms);
    }
    return id;
  };
  window.clearTimeout = (id) => {
    pending.delete(id);
    clearTimeout(id);
  };
  window.fetch = (...request) => {
    const reply = fetch(...request);
    const done = () => pending.delete(reply);
    pending.add(reply);
    reply.then((response) => response.clone().arrayBuffer()).then(done, done);
    return reply;
  };

  /** Wait until no timer or request is pending, and the page has stopped changing. */
  async function settle() {
    const deadline = performance.now() + 120_000;
    let quiet = 0;
    const observer = new MutationObserver(() => (quiet = 0));
    observer.observe(document.body, { subtree: true, childList: true, characterData: true });
    while (quiet < QUIET_FRAMES) {
      await new Promise(requestAnimationFrame);
      quiet = pending.size ? 0 : quiet + 1;
      if (performance.now() > deadline) {
        throw new Error('The page does not settle');
      }
    }
    observer.disconnect();
  }

  function describe(control) {
    const value = {
      checkbox: () => control.checked,
      'select-one': () => [...control.options].map((o) => (o.selected ? `*${o.text}` : o.text)),
    }[control.type] ?? (() => control.value || control.textContent);
    const state = control.disabled ? ' disabled' : '';
    return `<${control.type} ${control.id}${state}> ${value()} ${control.placeholder ?? ''}`.trim();
  }

  /** A line for each text and control that shows, but for our field. */
  function lines(node) {
    if (node instanceof Text) {
      return node.data.trim() || [];
    }
    const isShown = node instanceof Element && getComputedStyle(node).display !== 'none';
    if (!isShown || node.matches(`${OUR_FIELD}, ${AGE_OF_FILE}`)) {
      return [];
    }
    const isControl = node.matches('input, select, textarea, form button');
    const children = [...node.childNodes];
    if (node.matches(IN_ANY_ORDER)) {
      children.sort((a, b) => a.id.localeCompare(b.id));
    }
    return isControl ? describe(node) : children.flatMap(lines);
  }

  window.settledView = async () => {
    await settle();
    const editor = jupyterapp.shell.currentWidget;
    const all = (selector, root = editor.node) => [...root.querySelectorAll(selector)];
    const focused = document.activeElement;
    return JSON.stringify({
      form: all('form').flatMap(lines),
      dialogs: all('.jp-Dialog, .Toastify__toast', document).flatMap(lines),
      nodes: all('.d3-node-group[data-id]').map((node) => lines(node).join()).sort(),
      selected: all('.d3-node-group:has([data-selected=yes])').flatMap(lines).sort(),
      faulty: all('.d3-node-group:has(.d3-node-dec-image)').flatMap(lines).sort(),
      links: all('.d3-data-link').length,
      disabled: all('.toolbar-item:has(button:disabled)').map((item) => item.className),
      focus: all('form').some((form) => form.contains(focused)) ? describe(focused) : '',
      document: editor.context.model.toJSON(),
    });
  };
})();
