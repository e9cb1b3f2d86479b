import { expect } from 'vitest';

/** What a reader does with a page, and sees there. */

/** Each page is made once, for both browsers. */
export function once(make) {
  let made: unknown;
  return () => (made ??= make());
}

export const texts = (page, selector) => page.$$eval(selector, (all) => all.map((each) => each.textContent));
export const text = async (page, selector) => (await texts(page, selector))[0];
export const step = async (page) =>
  Number(/Step ([\d,]+)/.exec(await text(page, '.active .position'))[1].replace(',', ''));
export const addressIs = (page, hash) =>
  expect.poll(() => page.evaluate('location.hash'), { timeout: 20_000 }).toBe(hash);
export const boxOf = (page, selector) => page.$eval(selector, (element) => element.getBoundingClientRect().toJSON());
export const fitsTheScreen = async (page) =>
  expect(await page.evaluate('document.documentElement.scrollWidth <= innerWidth')).toBe(true);

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** A real click, on the first match that has this text. */
export async function click(page, selector, words = '') {
  const index = (await texts(page, selector)).findIndex((each) => each.includes(words));
  const element = await page.evaluateHandle(`document.querySelectorAll(${JSON.stringify(selector)})[${index}]`);
  await element.evaluate((each) => each.scrollIntoView({ block: 'center', inline: 'center' }));
  await element.click();
}

/** Whether nothing covers the element, and neither a panel nor the window has scrolled it away. */
export const isSeen = (page, selector) =>
  page.$eval(selector, (element) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return element.contains(
      element.ownerDocument.elementFromPoint(left + Math.min(width / 2, 30), top + Math.min(height / 2, 8)),
    );
  });

/** Clicks a button that saves, and gives the file's name and text in place of the download. */
export const savedBy = (page, selector) =>
  page.$eval(`${selector} .save`, async (button) => {
    let [name, file] = ['', new Blob()];
    URL.createObjectURL = (blob: Blob) => {
      file = blob;
      return '';
    };
    HTMLAnchorElement.prototype.click = function () {
      name = this.download;
    };
    button.click();
    return { name, svg: await file.text() };
  });
