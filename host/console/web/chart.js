// A bar chart over time, as an element that follows its own width and the theme.

const HEIGHT = 170;

/** @typedef {{ label: string, tone: string, values: number[] }} Series */

class TimeChart extends HTMLElement {
  /** @type {InstanceType<typeof uPlot> | undefined} */
  #plot;
  /** @type {{ start: number, step: number, series: Series[] } | undefined} */
  #content;
  #resized = new ResizeObserver(() => this.#plot?.setSize({ width: this.clientWidth, height: HEIGHT }));
  #recoloured = new MutationObserver(() => this.#plot?.redraw());

  /** @param {{ start: number, step: number, series: Series[] }} content */
  set content(content) {
    this.#content = content;
    if (this.isConnected) this.#draw();
  }

  connectedCallback() {
    this.#resized.observe(this);
    this.#recoloured.observe(document.documentElement, { attributes: true });
    this.#draw();
  }

  disconnectedCallback() {
    this.#resized.disconnect();
    this.#recoloured.disconnect();
    this.#plot?.destroy();
    this.#plot = undefined;
  }

  #draw() {
    if (!this.#content) return;
    const { start, step, series } = this.#content;
    const times = series[0].values.map((_, at) => start + at * step);
    this.#plot ??= new uPlot(this.#options(series), [], this);
    this.#plot.setData([times, ...series.map(({ values }) => values)]);
  }

  /**
   * @param {Series[]} series
   * @returns {import("uplot").Options}
   */
  #options(series) {
    // A canvas cannot read light-dark(), so each colour is resolved through the element's own.
    const colour = (/** @type {string} */ name) => () => {
      this.style.outlineColor = `var(--${name})`;
      return getComputedStyle(this).outlineColor;
    };
    const axis = { stroke: colour("faint"), font: `11px ${getComputedStyle(this).fontFamily}`, ticks: { show: false } };
    const when = (/** @type {number} */ time, /** @type {Intl.DateTimeFormatOptions} */ parts) =>
      new Date(time * 1000).toLocaleString(undefined, { hourCycle: "h23", ...parts });
    /** @type {Intl.DateTimeFormatOptions[]} */
    const [day, clock] = [
      { month: "short", day: "numeric" },
      { hour: "2-digit", minute: "2-digit" },
    ];
    const step = () => this.#content?.step ?? 0;
    return {
      width: this.clientWidth,
      height: HEIGHT,
      cursor: { y: false, points: { show: false }, drag: { x: false } },
      scales: {
        x: { range: (_, first, last) => [first, last + step()] },
        y: { range: (_, __, most) => [0, Math.max(most ?? 0, 4) * 1.08] },
      },
      axes: [
        {
          ...axis,
          size: 26,
          space: 70,
          grid: { show: false },
          values: (_, times, __, ___, apart) => times.map((time) => when(time, apart >= 86400 ? day : clock)),
        },
        {
          ...axis,
          size: 44,
          incrs: [0, 1, 2, 3, 4, 5, 6, 7].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power)),
          grid: { stroke: colour("line"), width: 1 },
          values: (_, counts) => counts.map((count) => count.toLocaleString("en", { notation: "compact" })),
        },
      ],
      series: [
        { label: "From", value: (_, time) => (time ? when(time, { ...day, ...clock }) : "–") },
        ...series.map(({ label, tone }) => ({
          label,
          width: 0,
          fill: colour(tone),
          points: { show: false },
          paths: uPlot.paths.bars?.({ size: [0.82], align: 1, radius: 0.15 }),
          value: (/** @type {unknown} */ _, /** @type {number | null} */ count) => count?.toLocaleString("en") ?? "–",
        })),
      ],
    };
  }
}

customElements.define("time-chart", TimeChart);
