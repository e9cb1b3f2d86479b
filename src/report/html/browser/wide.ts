import { h } from './dom';

/** While a frame is too narrow for its content, a hint says that it scrolls, and the keyboard can reach it. */
export function addScrollHint(frame: HTMLElement): void {
  const hint = h('p', { class: 'note scroll-hint', hidden: true }, '↔ Scroll sideways for more');
  const observer = new ResizeObserver(() =>
    // Showing the hint resizes things, which must not happen while sizes are being reported.
    requestAnimationFrame(() => {
      hint.hidden = frame.scrollWidth <= frame.clientWidth + 1;
      frame.tabIndex = hint.hidden && frame.scrollHeight <= frame.clientHeight + 1 ? -1 : 0;
    }),
  );
  for (const element of [frame, ...frame.children]) observer.observe(element);
  frame.before(hint);
}
