/** On the page of a recorded history, choosing an edge marks the rows of its two transactions. */
export function markChosenEdges(anomaly: Element): void {
  const edges = anomaly.querySelectorAll<HTMLElement>('[data-edge]');
  const choose = ({ currentTarget }: Event): void => {
    const chosen = (currentTarget as HTMLElement).dataset.edge;
    for (const edge of edges) edge.setAttribute('aria-current', String(edge.dataset.edge === chosen));
    for (const row of anomaly.querySelectorAll('[data-edges]'))
      row.classList.toggle('touched', row.matches(`[data-edges~="${chosen}"]`));
  };
  for (const edge of edges) {
    if (!edge.closest('svg')) edge.tabIndex = 0;
    for (const type of ['click', 'focus']) edge.addEventListener(type, choose);
  }
}
