// A searchable, sortable table. Only one page of it is in the document, which keeps it quick at any size.

/** Every text in a value, however deep. */
const textsOf = (value) => (typeof value === "string" ? [value] : Object.values(value).flatMap(textsOf));

class Table {
  #rows;
  #searchTexts = new Map();
  #matches = [];
  #keep = () => true;
  #sortedBy = null;
  #page = 0;

  /** Each column has a `title`, the `field` that it sorts by, and a `cell` function from a row to its children. */
  constructor({ container, search, rows, columns, pageSize }) {
    Object.assign(this, { search, columns, pageSize });
    this.#rows = [...rows];
    this.headers = columns.map((column, index) =>
      element("th", { scope: "col" }, element("button", { onclick: () => this.sort(index) }, column.title)),
    );
    this.body = element("tbody");
    this.status = element("span", { className: "faint", role: "status" });
    this.previous = element("button", { onclick: () => this.#turn(this.#page - 1) }, "Previous");
    this.next = element("button", { onclick: () => this.#turn(this.#page + 1) }, "Next");
    const head = element("thead", {}, element("tr", {}, ...this.headers));
    container.append(
      element("div", { className: "scroller" }, element("table", {}, head, this.body)),
      element("div", { className: "pager" }, this.status, this.previous, this.next),
    );
    search.addEventListener("input", () => this.#match());
    this.#match();
  }

  /** Shows only the rows for which `keep` holds, on top of the search. */
  narrow(keep) {
    this.#keep = keep;
    this.#match();
  }

  #searchText(row) {
    if (!this.#searchTexts.has(row)) this.#searchTexts.set(row, textsOf(row).join("\n").toLowerCase());
    return this.#searchTexts.get(row);
  }

  #match() {
    const words = this.search.value.toLowerCase().match(/\S+/g) ?? [];
    const hasWords = (row) => words.every((word) => this.#searchText(row).includes(word));
    this.#matches = this.#rows.filter((row) => this.#keep(row) && hasWords(row));
    this.#turn(0);
  }

  /** Sorts by a column; the second time, backwards. */
  sort(index) {
    const { field } = this.columns[index];
    const { compare } = new Intl.Collator("en", { numeric: true });
    const direction = this.#sortedBy === field ? -1 : 1;
    this.#sortedBy = direction === 1 ? field : null;
    this.#rows.sort((a, b) => direction * compare(a[field] ?? "", b[field] ?? ""));
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[index].setAttribute("aria-sort", direction === 1 ? "ascending" : "descending");
    this.#match();
  }

  #turn(page) {
    const total = this.#matches.length;
    const first = page * this.pageSize;
    const last = Math.min(first + this.pageSize, total);
    const cells = (row) => this.columns.map((column) => element("td", {}, ...column.cell(row)));
    this.#page = page;
    this.body.replaceChildren(...this.#matches.slice(first, last).map((row) => element("tr", {}, ...cells(row))));
    this.status.textContent = total ? `${number(first + 1)}–${number(last)} of ${number(total)}` : "Nothing to show.";
    this.previous.disabled = page === 0;
    this.next.disabled = last === total;
    this.previous.hidden = this.next.hidden = total <= this.pageSize;
  }
}
