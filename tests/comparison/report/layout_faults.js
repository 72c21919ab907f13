// What is wrong with the page as it is laid out now. `medium` is "desktop", "phone" or "paper".
medium => {
  const faults = [], all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect();
  const check = (holds, fault) => holds || faults.push(fault);
  const main = box(document.querySelector("main"));

  check(document.documentElement.scrollWidth <= innerWidth, "the page scrolls sideways");
  check(!all("script").length, "it has a script");
  const first = document.querySelector("#at-a-glance");
  check(box(document.querySelector("#answer .lead")).bottom < innerHeight, "the answer is low");
  check(first.querySelector("table") && first.querySelector("svg"), "no scores or chart up front");
  for (const own of medium === "phone" ? [] : all("table, svg", first))
    check(box(own).bottom <= innerHeight, `the first ${own.tagName} ends at ${box(own).bottom}`);

  for (const row of all(".charts")) {
    const charts = all("svg", row).filter(svg => box(svg).width);
    const used = charts.reduce((sum, svg) => sum + box(svg).width, 0);
    check(used > 0.9 * main.width, `${row.firstChild.id} leaves the page's width unused`);
    for (const svg of charts) {
      const texts = all("text", svg).filter(text => text.textContent.trim());
      const scale = Math.min(
        box(svg).width / svg.viewBox.baseVal.width, box(svg).height / svg.viewBox.baseVal.height);
      for (const text of texts) {
        const own = box(text), points = parseFloat(getComputedStyle(text).fontSize) * scale * 0.75;
        check(own.left > box(svg).left - 2 && own.right < box(svg).right + 2,
          `"${text.textContent}" is cut off`);
        check(points >= (medium === "paper" ? 8 : 7), `"${text.textContent}" is ${points} pt`);
        check(!text.textContent.includes("…"), `"${text.textContent}" is shortened`);
      }
    }
  }

  for (const table of all("table")) {
    const frame = table.parentElement, name = table.caption?.textContent;
    const scrolls = frame.scrollWidth > frame.clientWidth + 2;
    check(name, "a table has no caption");
    check(all("tbody tr", table).every(row => row.cells[0].scope === "row"), `${name}: no headers`);
    check(frame.tabIndex === 0 && frame.ariaLabel, `${name} cannot be reached by keyboard`);
    if (medium === "paper") {
      check(box(table).width <= main.width + 1, `${name} is wider than the paper`);
      check(!table.tFoot || getComputedStyle(table.tFoot).display === "table-row-group",
        `${name} would repeat its totals`);
      check(getComputedStyle(table.caption).breakAfter === "avoid", `${name} may lose its caption`);
    }
    if (medium === "phone" && (scrolls || frame.scrollWidth <= frame.clientWidth)) {
      const hint = parseFloat(getComputedStyle(table.caption, "::after").width) > 0;
      check(hint === scrolls, `${name} ${scrolls ? "does not say" : "says"} that it scrolls`);
      frame.scrollLeft = 1e4;
      const cell = box(table.tBodies[0].rows[0].cells[0]);
      check(Math.abs(cell.left - box(frame).left) < 2, `${name} loses its first column`);
      check(!scrolls || cell.width < 0.6 * main.width, `${name}: the first column hides the rest`);
    }
  }
  return faults;
}
