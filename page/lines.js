// The cost of each source line, beside its text.

/** `lines` are in the order of the source. A line that a finding names is marked. */
function lineCostView({ lines, findings }) {
  if (!lines?.length) return element("div");
  const largest = lines.reduce((most, line) => Math.max(most, line.share), 0);
  const named = new Set(findings.map((finding) => finding.source));
  const table = element("table", {}, tableRow("th", ["line", "time", "", "instructions", ""]));
  lines.forEach((line, at) => {
    if (line.file !== lines[at - 1]?.file) table.append(element("tr", { className: "group" }, element("td", { colSpan: 5 }, line.file)));
    const source = `${line.file}:${line.line}`;
    const cells = [String(line.line), percent(line.share), meter(largest > 0 ? line.share / largest : 0), line.instructions.toLocaleString("en"), line.text];
    table.appendChild(tableRow("td", cells, { className: named.has(source) ? "named" : "" })).dataset.source = source;
  });
  return element("div", {}, element("h3", {}, "Source lines, by their share of the warps' time"), element("div", { className: "lines" }, table));
}

/** Selects the row of a source such as "kernel.cu:12", and scrolls only the table to it. */
function pickLine(view, source) {
  const box = view.querySelector(".lines");
  for (const row of view.querySelectorAll("tr[data-source]")) {
    if (row.classList.toggle("picked", row.dataset.source === source)) box.scrollTop = row.offsetTop - box.clientHeight / 2;
  }
}
