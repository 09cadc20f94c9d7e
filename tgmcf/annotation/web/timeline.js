// One lane for each target, with its states, keyframes and intervals to review.

const LANE_HEIGHT = 20;
const RULER_HEIGHT = 18;
const LANE_LEFT = 110;
const LANE_RIGHT_MARGIN = 10;
const REVIEW_COLOR = "#ff3d3d";
const MUTED_COLOR = "#96a0ac";

class Timeline {
  // onSeek(frameIndex, targetId); targetId is undefined outside the lanes.
  constructor(canvas, onSeek) {
    this.canvas = canvas;
    const seek = (event, canSelect) => {
      if (!this.view) return;
      const [x, y] = getPointerPosition(event, canvas);
      const lane = canSelect && this.timeline.lanes[Math.floor((y - RULER_HEIGHT) / LANE_HEIGHT)];
      const index = Math.floor(((x - LANE_LEFT) / this.getLaneWidth()) * this.view.frameCount);
      onSeek(canSelect && x < LANE_LEFT ? this.index : index, lane ? lane.id : undefined);
    };
    canvas.onpointerdown = (event) => {
      if (event.offsetX >= LANE_LEFT) canvas.setPointerCapture(event.pointerId);
      seek(event, true);
    };
    canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && seek(event);
  }

  getLaneWidth() {
    return this.canvas.clientWidth - LANE_LEFT - LANE_RIGHT_MARGIN;
  }

  getX(frameIndex) {
    return LANE_LEFT + (frameIndex / this.view.frameCount) * this.getLaneWidth();
  }

  show(view, timeline, index, selectedId) {
    Object.assign(this, { view, timeline, index });
    const height = RULER_HEIGHT + LANE_HEIGHT * Math.max(timeline.lanes.length, 1);
    this.canvas.style.height = `${height}px`;
    if (this.getLaneWidth() <= 0) return;
    const context = resetCanvas(this.canvas, this.canvas.clientWidth, height);
    this.drawRuler(context);
    timeline.lanes.forEach((lane, row) => {
      const target = view.targets.find(({ id }) => id === lane.id);
      this.drawLane(context, lane, target, RULER_HEIGHT + row * LANE_HEIGHT, lane.id === selectedId);
    });
    const x = this.getX(index + 0.5);
    drawShape(context, { kind: "line", points: [[x, 0], [x, height]], color: "white", width: 1.5 });
  }

  drawRuler(context) {
    const minStep = Math.max((70 * this.view.frameCount) / this.getLaneWidth(), 1);
    const magnitude = 10 ** Math.floor(Math.log10(minStep));
    const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= minStep);
    for (let index = 0; index < this.view.frameCount; index += step) {
      const at = [this.getX(index + 0.5), 12];
      drawShape(context, { text: index, at, color: MUTED_COLOR, size: 10, align: "center" });
    }
  }

  drawLane(context, { id, runs, keyframes }, { label, color }, top, isSelected) {
    const fillFrames = (start, stop, y, height, color) => {
      const rect = [this.getX(start), y, Math.max(this.getX(stop) - this.getX(start), 1), height];
      drawShape(context, { kind: "box", rect, color });
    };
    if (isSelected) {
      const rect = [0, top, this.canvas.clientWidth, LANE_HEIGHT];
      drawShape(context, { kind: "box", rect, color: "#ffffff1c" });
    }
    drawShape(context, { text: `${id} ${label}`.slice(0, 14), at: [6, top + 14], color, size: 11 });
    const stateColors = {
      [FrameState.PENDING]: "#59616d",
      [FrameState.TRACKED]: `${color}99`,
      [FrameState.LOST]: LOST_COLOR,
    };
    runs.forEach(([start, state], position) => {
      const stop = runs[position + 1]?.[0] ?? this.view.frameCount;
      if (stateColors[state]) fillFrames(start, stop, top + 4, 9, stateColors[state]);
      else fillFrames(start, stop, top + 8, 1, "#59616d");
    });
    for (const { target, first, last } of this.timeline.review) {
      if (target === id) fillFrames(first, last + 1, top + 15, 3, REVIEW_COLOR);
    }
    let previousX = -Infinity;
    for (const x of keyframes.map((index) => this.getX(index + 0.5))) {
      if (x - previousX < 2) continue;
      drawShape(context, { kind: "dot", at: [x, top + 8.5], color: "white", radius: 3.5 });
      previousX = x;
    }
  }
}
