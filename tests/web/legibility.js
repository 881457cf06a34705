// What makes a 1080p screen hard to read from five metres. It runs in the page.

/** Each piece of text that is small, faint, off the screen, cut, or on top of another. */
export async function illegible() {
  await document.fonts.ready;
  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  // WCAG's relative luminance.
  const luminance = (colour) => {
    const [r, g, b] = channels(colour).map((it) =>
      it / 255 <= 0.04045 ? it / 255 / 12.92 : ((it / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const paper = (element) =>
    channels(getComputedStyle(element).backgroundColor)[3] === 0
      ? paper(element.parentElement)
      : element;
  const [faults, placed] = [[], []];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const [{ data, parentElement }, range] = [texts.currentNode, new Range()];
    range.selectNode(texts.currentNode);
    const { left, right, top, bottom } = range.getBoundingClientRect();
    if (data.trim() === "" || left === right) continue;
    const { fontSize, color } = getComputedStyle(parentElement);
    const [size, panel] = [parseFloat(fontSize), paper(parentElement)];
    // From the capitals' tops to the baseline.
    const ink = { data, left, right, top: top + 0.24 * size, bottom: bottom - 0.24 * size };
    const room = panel.getBoundingClientRect();
    const [dark, light] = [color, getComputedStyle(panel).backgroundColor]
      .map(luminance)
      .sort((a, b) => a - b);
    const other = placed.find(
      (it) =>
        it.left < right - 1 && left < it.right - 1 && it.top < ink.bottom && ink.top < it.bottom,
    );
    if (size < 35.9) faults.push(`${data}: ${fontSize}`);
    if ((light + 0.05) / (dark + 0.05) < 7) faults.push(`${data}: contrast under 7`);
    if (
      left < room.left ||
      right > Math.min(room.right, innerWidth) ||
      ink.top < room.top ||
      ink.bottom > Math.min(room.bottom, innerHeight)
    )
      faults.push(`${data}: out of its place`);
    if (other) faults.push(`${data}: on ${other.data}`);
    placed.push(ink);
  }
  if (![...document.fonts].every(({ status }) => status === "loaded"))
    faults.push("a font is missing");
  return faults;
}
