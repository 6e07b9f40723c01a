// Text from a run reaches the page only through textContent.

const FIRST_ROWS = 6;
const MORE_ROWS = 50;

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page served over plain HTTP, or framed in a notebook, may not use the clipboard API.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return copied;
  }
}

for (const button of document.querySelectorAll("[data-copy]")) {
  const title = button.textContent;
  button.addEventListener("click", async () => {
    button.textContent = (await copy(JSON.parse(button.dataset.copy))) ? "Copied" : "The browser refused";
    setTimeout(() => (button.textContent = title), 2000);
  });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  const target = link && document.getElementById(link.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
});

function listRows(section) {
  const find = (selector) => section.querySelector(selector);
  const { kinds, graded, records } = JSON.parse(find("script").textContent);
  const list = find(".rows");
  const more = find(".more button");
  let matching = [];

  function draw(record) {
    const row = find("template").content.cloneNode(true);
    const write = (selector, text, within = row) => (within.querySelector(selector).textContent = text);
    row.querySelector(".pill").classList.add(record.kind);
    write(".pill", kinds[record.kind]);
    write(".number", `Row ${record.id}`);
    write(".input", record.input);
    write(".answer dd", record.answer);
    if (!record.answer) row.querySelector(".answer").remove();
    for (const side of row.querySelectorAll("[data-side]")) {
      const { text, score, note } = record[side.dataset.side];
      write("b", graded ? `${(100 * score).toFixed(1)}%` : score ? "✓" : "✗", side);
      side.querySelector("b").className = score === 1 ? "up" : score === 0 ? "down" : "";
      write("dd", text, side);
      write(".note", note, side);
    }
    return row;
  }

  function extend(count) {
    list.append(...matching.slice(list.childElementCount, list.childElementCount + count).map(draw));
    const [shown, total] = [list.childElementCount, matching.length].map((each) => each.toLocaleString("en"));
    find("[role=status]").textContent = matching.length ? `Showing ${shown} of ${total}` : "No row matches.";
    more.hidden = shown === total;
  }

  function searchable(record) {
    const { id, input, answer, baseline, best } = record;
    return (record.searchable ??= [`row ${id}`, input, answer, baseline.text, best.text].join("\n").toLowerCase());
  }

  function filter() {
    const kind = find("[name=kind]:checked").value;
    const label = find("select")?.value;
    const query = find("[type=search]").value.trim().toLowerCase();
    matching = records.filter(
      (each) =>
        (!kind || each.kind === kind) &&
        (!label || each.label === label) &&
        (!query || searchable(each).includes(query)),
    );
    list.replaceChildren();
    extend(FIRST_ROWS);
  }

  find(".filters").addEventListener("input", filter);
  more.addEventListener("click", () => extend(MORE_ROWS));
  filter();
}

document.querySelectorAll("#held-out").forEach(listRows);
