/**
 * Runs in the browser, and so uses nothing from outside itself. Goes through every scene of a demo, by "Next scene" or,
 * in a lecture, by Page Down. Gives the captions that it met, and whatever one of them names that is not on the screen.
 */
export async function tourScenes(inLecture) {
  const { runs } = JSON.parse(document.getElementById('page').textContent);
  const [met, missing] = [[], []];
  // Other tests look at the address. Keeping it up to date would take a third of this one's time.
  history.pushState = history.replaceState = () => {};

  /** Whether two opposite corners of the box are in the window, with no scroller cutting them off and nothing over them. */
  const isClear = (element, { left, right, top, bottom }) =>
    element.contains(document.elementFromPoint(left + 2, top + 2)) &&
    element.contains(document.elementFromPoint(right - 2, bottom - 2));
  const isSeen = (element) => element !== null && isClear(element, element.getBoundingClientRect());
  const wordFor = (name) =>
    new RegExp(`(?<![\\w:.-])${name.replace('.', '\\.').replace('-', '[- ]')}(?![\\w-]|[:.]\\w)`, 'i');
  /** Whether the word can be read in the run's panels or under its caption. */
  const isWritten = (article, word) => {
    const walker = document.createTreeWalker(article.querySelector('.stage'), NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode;
      const match = word.exec(node.textContent);
      if (!match || node.parentElement.closest('.caption, .story, .legend')) continue;
      const range = new Range();
      range.setStart(node, match.index);
      range.setEnd(node, match.index + match[0].length);
      if (isClear(node.parentElement, range.getBoundingClientRect())) return true;
    }
    return false;
  };

  const look = () => {
    const article = document.querySelector('.run.active');
    const { store, lanes, transactions } = runs[[...document.querySelectorAll('.run')].indexOf(article)];
    const find = (selector) => article.querySelector(selector);
    const caption = find('.caption').textContent;
    const need = (what, isThere) => isThere || missing.push(`${what}, for "${caption}"`);
    met.push(caption);
    need('the caption', isSeen(find('.caption')));
    if (!find('.position').textContent.startsWith('Step 0'))
      need('the step', isSeen(find('.row[aria-current=step] .text')));
    const speaksOfAll = /all nine|every lock|each of the other/i.test(caption);
    for (const { key } of store.rows.filter(({ key }) => speaksOfAll || wordFor(key).test(caption)))
      need(`the row ${key}`, isSeen(find(`[data-key="${key}"]`)));
    const columns = store.rows.flatMap((row) => row.columns);
    for (const name of new Set([...lanes, ...transactions, ...columns].map((each) => each.name)))
      if (wordFor(name).test(caption)) need(name, isWritten(article, wordFor(name)));
    if (find('.cells td :is(ins, del)'))
      need('a change', [...article.querySelectorAll('td :is(ins, del)')].some(isSeen));
    need('the width', document.documentElement.scrollWidth <= innerWidth);
  };
  const press = (key) => document.body.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
  // Hints appear in the frame after a change of size.
  const settle = () => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));

  if (inLecture) {
    press('l');
    press('Home');
    while (!document.querySelector('.slide .conclusion')) {
      press('PageDown');
      const [slide, main] = [document.querySelector('.slide'), document.querySelector('main')];
      if (slide.matches('.run')) look();
      else if (innerWidth > 1000 && main.scrollHeight > main.clientHeight + 1)
        missing.push(`the end of ${slide.textContent}`);
      if ([...slide.querySelectorAll('svg')].some((svg) => svg.getBoundingClientRect().right > innerWidth))
        missing.push('the right of a drawing');
    }
    return { met, missing };
  }
  for (const [index, { captions }] of runs.entries()) {
    document.querySelectorAll<HTMLElement>('.tabs button')[index]?.click();
    await settle();
    const buttons = [...document.querySelectorAll<HTMLElement>('.active .buttons button')];
    for (const { last } of captions) {
      if (last === 0) press('Home');
      else buttons.find(({ textContent }) => textContent.includes('Next scene')).click();
      look();
    }
  }
  return { met, missing };
}
