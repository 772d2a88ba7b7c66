// Names and source text come from binaries and from models. They reach the page only as text nodes.

const KINDS = {
  data_wait: ["wait data", "#dc2626"],
  buffer_wait: ["wait free buffer", "#d5dae3"],
  barrier_wait: ["wait barrier", "#f59e0b"],
  tensor_wait: ["wait MMA", "#93c5fd"],
  copy_wait: ["wait own copies", "#f472b6"],
  dependency_wait: ["wait previous kernel", "#92400e"],
  tensor_issue: ["issue MMA", "#2563eb"],
  load_issue: ["issue loads", "#0e7490"],
  softmax: ["softmax", "#16a34a"],
  memory: ["loads and stores", "#9333ea"],
  math: ["math", "#a3b18a"],
  mixed: ["all work", "#64748b"],
};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child !== null));
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat());
  return made;
}

function tableRow(tag, cells, properties = {}) {
  return element("tr", properties, cells.map((cell) => element(tag, {}, cell)));
}

/** Properties for something that a click or the Enter key chooses. */
function pickable(action, className = "") {
  const onkeydown = (event) => event.key === "Enter" && action();
  return { className: `pickable ${className}`, tabIndex: 0, onclick: action, onkeydown };
}

function swatch(kind) {
  return element("span", { className: "swatch", style: `background: ${KINDS[kind][1]}` });
}

function meter(share) {
  return element("div", { className: "meter" }, element("span", { style: `width: ${100 * Math.min(share, 1)}%` }));
}

const percent = (share) => `${(100 * share).toFixed(1)}%`;
const hex = (offset) => `0x${offset.toString(16).padStart(4, "0")}`;

/** The phase that a finding or a gap refers to. */
function findPhase(trace, reference) {
  const same = (phase) =>
    phase.from_offset === reference?.from_offset && phase.to_offset === reference.to_offset;
  const pacing = trace.roles.filter((role) => role.name === trace.pacing_role);
  return [...pacing, ...trace.roles].flatMap((role) => role.phases).find(same);
}
