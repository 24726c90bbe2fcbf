// The grid of hosts by tasks. It is a canvas of the viewport's size, so its cost does not grow with the run.

const CELL = 20, SLANT = Math.PI / 3.6, LABEL = 175;

class Grid {
  /**
   * @param {HTMLElement} port the element that scrolls
   * @param {() => void} onSelect
   */
  constructor(port, onSelect) {
    this.port = port;
    this.onSelect = onSelect;
    this.sheet = /** @type {HTMLElement} */ (port.firstElementChild);
    this.canvas = /** @type {HTMLCanvasElement} */ (this.sheet.firstElementChild);
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    /** @type {View} */
    this.view = { hosts: [], tasks: [], cells: [], narrowed: false };
    /** @type {Host | undefined} */ this.host = undefined;
    /** @type {Column | undefined} */ this.task = undefined;
    this.left = this.top = 0;
    port.addEventListener("scroll", () => this.draw());
    port.addEventListener("keydown", (e) => this.key(e));
    this.canvas.addEventListener("click", (e) => this.select(...this.at(e)));
    this.canvas.addEventListener("mousemove", (e) => {
      const [host, task] = this.at(e);
      this.canvas.title = visible(dotted(host?.name, task?.name, task && host?.cells[task.index]?.detail.verdict));
    });
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(port);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  /** @param {View} view */
  show(view) {
    this.view = view;
    const longest = (/** @type {{name: string}[]} */ all) => all.reduce((n, one) => Math.max(n, one.name.length), 0);
    this.left = Math.min(longest(view.hosts) * 7.3, 220) + 36;
    this.top = Math.ceil(Math.min(longest(view.tasks) * 6.5, LABEL) * Math.sin(SLANT)) + 20;
    this.sheet.style.width = this.left + view.tasks.length * CELL + LABEL * Math.cos(SLANT) + "px";
    this.sheet.style.height = this.top + view.hosts.length * CELL + 2 + "px";
    this.draw();
  }

  /**
   * The host and the task under the pointer. On a label, the other of the two is the selected one.
   * @param {MouseEvent} e
   * @returns {[Host | undefined, Column | undefined]}
   */
  at({ offsetX: x, offsetY: y }) {
    const along = x - Math.max(0, this.top - y) / Math.tan(SLANT);
    return [
      y < this.top ? this.host : this.view.hosts[Math.floor((y - this.top + this.port.scrollTop) / CELL)],
      x < this.left ? this.task : this.view.tasks[Math.floor((along - this.left + this.port.scrollLeft) / CELL)],
    ];
  }

  /** Selects a cell, and scrolls to it. @param {Host | undefined} host @param {Column | undefined} task */
  select(host, task) {
    if (!host || !task) return;
    [this.host, this.task] = [host, task];
    const { port, view } = this, x = view.tasks.indexOf(task) * CELL, y = view.hosts.indexOf(host) * CELL;
    port.scrollLeft = Math.min(x, Math.max(port.scrollLeft, x + LABEL + this.left - port.clientWidth));
    port.scrollTop = Math.min(y, Math.max(port.scrollTop, y + CELL + 2 + this.top - port.clientHeight));
    this.draw();
    this.onSelect();
  }

  /** @param {KeyboardEvent} e */
  key(e) {
    const { hosts, tasks } = this.view, page = Math.floor((this.port.clientHeight - this.top) / CELL);
    if (e.altKey || e.ctrlKey || e.metaKey || !this.host || !this.task) return;
    const row = hosts.indexOf(this.host), column = tasks.indexOf(this.task);
    /** @type {Record<string, number[] | undefined>} */
    const moves = {
      ArrowUp: [row - 1, column], ArrowDown: [row + 1, column], ArrowLeft: [row, column - 1], ArrowRight: [row, column + 1],
      PageUp: [row - page, column], PageDown: [row + page, column], Home: [row, 0], End: [row, Infinity],
    };
    const to = e.key === "n" ? this.nextNotable(row, column) : moves[e.key];
    if (!to) return;
    e.preventDefault();
    this.select(hosts[Math.max(0, Math.min(to[0], hosts.length - 1))], tasks[Math.max(0, Math.min(to[1], tasks.length - 1))]);
  }

  /** Finds the next failure or change: down each task, and round again. @param {number} row @param {number} column */
  nextNotable(row, column) {
    const { hosts, tasks } = this.view, size = hosts.length * tasks.length;
    for (let step = 1; step <= size; step++) {
      const i = (column * hosts.length + row + step) % size, to = [i % hosts.length, Math.floor(i / hosts.length)];
      const cell = hosts[to[0]].cells[tasks[to[1]].index];
      if (cell?.shown && cell.detail.state !== "ok" && cell.detail.state !== "skipped") return to;
    }
  }

  draw() {
    const { port, canvas, pen, view } = this, scale = devicePixelRatio;
    const width = Math.min(port.clientWidth, this.sheet.offsetWidth), height = Math.min(port.clientHeight, this.sheet.offsetHeight);
    Object.assign(canvas, { width: width * scale, height: height * scale });
    Object.assign(canvas.style, { width: width + "px", height: height + "px" });
    pen.scale(scale, scale);
    pen.textBaseline = "middle";
    const paint = new Paint(pen, getComputedStyle(port));
    /** Lists what is in sight along one axis, each with where it starts. @type {<T>(all: T[], margin: number, scroll: number, size: number) => [T, number][]} */
    const inSight = (all, margin, scroll, size) => {
      const first = Math.max(0, Math.floor(scroll / CELL));
      return all.slice(first, Math.ceil((scroll + size - margin) / CELL)).map((one, i) => [one, margin + (first + i) * CELL - scroll]);
    };
    const rows = inSight(view.hosts, this.top, port.scrollTop, height), columns = inSight(view.tasks, this.left, port.scrollLeft, width);
    for (const [host, y] of rows) {
      for (const [task, x] of columns) paint.cell(host.cells[task.index], x, y);
    }
    const y = rows.find(([host]) => host === this.host)?.[1], x = columns.find(([task]) => task === this.task)?.[1];
    if (x !== undefined && y !== undefined) paint.ring(x, y);
    pen.clearRect(0, 0, this.left - 2, height);
    for (const [host, y] of rows) paint.host(host, y, this.left, host === this.host);
    pen.clearRect(0, 0, width, this.top - 2);
    for (const [task, x] of columns) paint.task(task, x, this.top, task === this.task);
  }
}

/** Draws the parts of the grid, in the colours of the style sheet. */
class Paint {
  /** @param {CanvasRenderingContext2D} pen @param {CSSStyleDeclaration} style */
  constructor(pen, style) {
    this.pen = pen;
    this.style = style;
    /** @type {Record<string, string>} */
    this.known = {};
    pen.font = `700 11px ${this.css("sans")}`;
    pen.textAlign = "center";
  }

  /** @param {string} name */
  css(name) { return this.known[name] ??= this.style.getPropertyValue("--" + name); }

  /** @param {Cell | undefined} cell @param {number} x @param {number} y */
  cell(cell, x, y) {
    if (!cell) {
      this.pen.fillStyle = this.css("line");
      this.pen.fillRect(x + CELL / 2 - 1, y + CELL / 2 - 1, 2, 2);
      return;
    }
    const { verdict, evidence, ignored, rescued } = cell.detail;
    this.pen.globalAlpha = cell.shown ? 1 : 0.2;
    this.tile(ignored || rescued ? "swallowed" : verdict === "ok" && evidence !== "verified" ? "pale" : verdict, GLYPHS[verdict], x, y);
    this.pen.globalAlpha = 1;
  }

  /** @param {string} colour @param {string} glyph @param {number} x @param {number} y */
  tile(colour, glyph, x, y) {
    const pen = this.pen;
    pen.fillStyle = this.css(colour);
    pen.beginPath();
    pen.roundRect(x + 1, y + 1, CELL - 2, CELL - 2, colour === "failed" || colour === "unreachable" ? CELL : 4);
    pen.fill();
    pen.fillStyle = this.css(colour + "-ink");
    pen.fillText(glyph, x + CELL / 2, y + CELL / 2 + 0.5);
  }

  /** @param {number} x @param {number} y */
  ring(x, y) {
    const pen = this.pen;
    pen.strokeStyle = this.css("text");
    pen.lineWidth = 2;
    pen.beginPath();
    pen.roundRect(x - 1, y - 1, CELL + 2, CELL + 2, 5);
    pen.stroke();
  }

  /** Draws a host's name, after its outcome unless that is success. @param {Host} host @param {number} y @param {number} width @param {boolean} selected */
  host({ name, outcome }, y, width, selected) {
    if (outcome && outcome !== "successful") {
      this.tile(outcome === "indeterminate" ? "changed" : outcome === "not_started" ? "skipped" : outcome, GLYPHS[outcome], 0, y);
    }
    this.label(name, "mono", selected, CELL + 6, y + CELL / 2, width - CELL - 12, 0);
  }

  /** @param {Column} task @param {number} x @param {number} bottom @param {boolean} selected */
  task(task, x, bottom, selected) { this.label(task.name, "sans", selected, x + CELL / 2, bottom - 8, LABEL, -SLANT); }

  /**
   * @param {string} text @param {string} family @param {boolean} selected
   * @param {number} x @param {number} y @param {number} room @param {number} angle
   */
  label(text, family, selected, x, y, room, angle) {
    const pen = this.pen;
    pen.save();
    pen.font = `${selected ? 700 : 400} 12px ${this.css(family)}`;
    pen.fillStyle = this.css(selected ? "text" : "quiet");
    pen.textAlign = "left";
    pen.translate(x, y);
    pen.rotate(angle);
    const whole = visible(text.slice(0, 80));
    let fitted = whole;
    for (let n = Math.min(whole.length, 40); n > 0 && pen.measureText(fitted).width > room; n--) fitted = whole.slice(0, n) + "…";
    pen.fillText(fitted, 0, 0);
    pen.restore();
  }
}
