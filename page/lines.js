// The cost of each source line, beside its text.

/** `source` is empty, or a place such as "kernel.cu:12" or "kernel.cu:12-20". */
function isWithin({ file, line }, source = "") {
  const [, itsFile, first, last = first] = /^(.*):(\d+)(?:-(\d+))?$/.exec(source) ?? [];
  return file === itsFile && Number(first) <= Number(line) && Number(line) <= Number(last);
}

/** `lines` are in the order of the source. A line that a finding names is marked. */
function lineCostView({ lines, findings }) {
  if (!lines?.length) return element("div");
  const largest = lines.reduce((most, line) => Math.max(most, line.share), 0);
  const table = element("table", {}, tableRow("th", ["line", "time", "", "instructions", ""]));
  lines.forEach((line, at) => {
    if (line.file !== lines[at - 1]?.file) table.append(element("tr", { className: "group" }, element("td", { colSpan: 5 }, line.file)));
    const className = findings.some((finding) => isWithin(line, finding.source)) ? "named" : "";
    const cells = [String(line.line), percent(line.share), meter(largest > 0 ? line.share / largest : 0), line.instructions.toLocaleString("en"), line.text];
    Object.assign(table.appendChild(tableRow("td", cells, { className })).dataset, { file: line.file, line: line.line });
  });
  return element("div", {}, element("h3", {}, "Source lines, by their share of the warps' time"), element("div", { className: "lines" }, table));
}

/** Selects the rows within `source`, and scrolls only the table to them. */
function pickLine(view, source) {
  const box = view.querySelector(".lines");
  for (const row of view.querySelectorAll("tr[data-line]")) {
    if (row.classList.toggle("picked", isWithin(row.dataset, source))) box.scrollTop = row.offsetTop - box.clientHeight / 2;
  }
}
