// The frame with its boxes: zooming, panning, and drawing, moving and resizing with the pointer.

// As FrameState in scheduler.py.
const FrameState = { NONE: 0, PENDING: 1, TRACKED: 2, LOST: 3, ABSENT: 4 };
const LOST_COLOR = "#ff6060";
const BACKGROUND_COLOR = "#171b22";
const HANDLE_RADIUS = 6;
const MAX_ZOOM = 40;

class Viewer {
  // callbacks: onBox(box, index), onSelect(targetId), onDragStart()
  constructor(canvas, callbacks) {
    Object.assign(this, { canvas, callbacks, zoom: 1, center: null, drag: null });
    canvas.onpointerdown = (event) => this.startDrag(event);
    canvas.onpointermove = (event) => this.continueDrag(event);
    canvas.onpointerup = () => this.finishDrag();
    canvas.onpointercancel = () => this.cancelDrag();
    canvas.oncontextmenu = (event) => (event.preventDefault(), event.stopPropagation());
  }

  show(view, bitmap, selectedId) {
    Object.assign(this, { view, bitmap, selectedId });
    this.paint();
  }

  // Canvas pixels per frame pixel, for x and y.
  getScale() {
    const { size, sampleAspectRatio } = this.view;
    const { clientWidth, clientHeight } = this.canvas;
    const fit = Math.min(clientWidth / (size[0] * sampleAspectRatio), clientHeight / size[1]);
    return [fit * this.zoom * sampleAspectRatio, fit * this.zoom];
  }

  // The canvas position of the frame's top-left corner.
  getOrigin() {
    const canvasSize = [this.canvas.clientWidth, this.canvas.clientHeight];
    return this.getScale().map((scale, axis) => {
      const extent = this.view.size[axis] * scale;
      const margin = canvasSize[axis] - extent;
      if (margin >= 0 || !this.center) return margin / 2;
      return clamp(canvasSize[axis] / 2 - this.center[axis] * scale, margin, 0);
    });
  }

  toCanvasRect([x, y, width, height]) {
    const [[scaleX, scaleY], [left, top]] = [this.getScale(), this.getOrigin()];
    return [left + x * scaleX, top + y * scaleY, width * scaleX, height * scaleY];
  }

  toFramePoint(position) {
    const [scale, origin] = [this.getScale(), this.getOrigin()];
    return position.map((value, axis) => (value - origin[axis]) / scale[axis]);
  }

  // Scrolls so that a frame point is at a canvas position.
  alignPoint(point, position) {
    const middle = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    const scale = this.getScale();
    this.center = point.map((value, axis) => value + (middle[axis] - position[axis]) / scale[axis]);
    this.paint();
  }

  // Zooms around a canvas position, or by default onto the selected box.
  zoomBy(factor, position) {
    if (!this.view) return;
    const middle = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    const box = position ? null : this.getSelected()?.box;
    const point = box
      ? [box[0] + box[2] / 2, box[1] + box[3] / 2]
      : this.toFramePoint(position ?? middle);
    this.zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    this.alignPoint(point, position ?? middle);
  }

  getSelected() {
    return this.view.targets.find((target) => target.id === this.selectedId);
  }

  // Returns, for x and y, the edge of a box under the pointer (-1, 1, or 0 for inside), or null.
  hitTest(box, position) {
    if (!box) return null;
    const rect = this.toCanvasRect(box);
    const edges = position.map((value, axis) => {
      const [offset, size] = [value - rect[axis], rect[axis + 2]];
      const inner = Math.min(HANDLE_RADIUS, size / 4);
      if (offset < -HANDLE_RADIUS || offset > size + HANDLE_RADIUS) return null;
      return offset <= inner ? -1 : offset >= size - inner ? 1 : 0;
    });
    return edges.includes(null) ? null : edges;
  }

  startDrag(event) {
    if (!this.view) return;
    this.callbacks.onDragStart();
    const position = getPointerPosition(event, this.canvas);
    const selectedBox = this.getSelected()?.box;
    const edges = event.altKey ? null : this.hitTest(selectedBox, position);
    const isPan = event.button !== 0 || event.shiftKey;
    const start = this.toFramePoint(position);
    this.drag = { position, start, edges, isPan, selectedBox, index: this.view.index, box: null };
    this.canvas.setPointerCapture(event.pointerId);
  }

  continueDrag(event) {
    if (!this.view) return;
    const { drag } = this;
    const position = getPointerPosition(event, this.canvas);
    if (!drag) return this.updateCursor(position);
    if (drag.isPan) return this.alignPoint(drag.start, position);
    const distance = Math.hypot(...position.map((value, axis) => value - drag.position[axis]));
    if (!drag.box && distance < MIN_DRAG_PIXELS / 2) return;
    drag.box = this.computeDraggedBox(this.toFramePoint(position));
    this.paint();
  }

  computeDraggedBox(point) {
    const { start, edges, selectedBox } = this.drag;
    const frame = [0, 0, ...this.view.size];
    if (!edges) return getRectFromCorners(clampPoint(start, frame), clampPoint(point, frame));
    const isMove = edges.every((edge) => edge === 0);
    const corners = [-1, 1].map((side) =>
      edges.map((edge, axis) => {
        const value = selectedBox[axis] + (side > 0 ? selectedBox[axis + 2] : 0);
        return isMove || edge === side ? value + point[axis] - start[axis] : value;
      }),
    );
    return getRectFromCorners(...corners);
  }

  finishDrag() {
    const { drag } = this;
    this.drag = null;
    if (!drag || drag.isPan) return;
    if (drag.box && Math.min(...this.toCanvasRect(drag.box).slice(2)) >= MIN_DRAG_PIXELS) {
      this.callbacks.onBox(drag.box, drag.index);
      return;
    }
    const getArea = ({ box }) => box[2] * box[3];
    const hits = this.view.targets.filter(({ box }) => this.hitTest(box, drag.position));
    const [smallest] = hits.sort((first, second) => getArea(first) - getArea(second));
    if (smallest) this.callbacks.onSelect(smallest.id);
    this.paint();
  }

  cancelDrag() {
    this.drag = null;
    this.paint();
  }

  updateCursor(position) {
    const edges = this.hitTest(this.getSelected()?.box, position);
    const direction = edges && ["n", "", "s"][edges[1] + 1] + ["w", "", "e"][edges[0] + 1];
    this.canvas.style.cursor = !edges ? "crosshair" : direction ? `${direction}-resize` : "move";
  }

  paint() {
    if (!this.bitmap || !this.canvas.clientWidth) return;
    const context = resetCanvas(this.canvas, this.canvas.clientWidth, this.canvas.clientHeight);
    const rect = this.toCanvasRect([0, 0, ...this.view.size]);
    drawShape(context, { rect, crisp: this.getScale()[1] >= 6 }, this.bitmap);
    const selected = this.getSelected();
    for (const target of this.view.targets) {
      const isDragged = target === selected && this.drag?.box;
      if (target.box && !isDragged) this.drawTarget(context, target, target === selected);
    }
    if (this.drag?.box) {
      const rect = this.toCanvasRect(this.drag.box);
      drawShape(context, { kind: "box", rect, color: selected?.color ?? "white", width: 1.5 });
    }
    this.canvas.dataset.frame = this.view.index;
    this.canvas.dataset.rect = rect;
  }

  drawTarget(context, { id, label, box, color, state, isKeyframe }, isSelected) {
    const rect = this.toCanvasRect(box);
    const [x, y, width, height] = rect;
    const isLost = state === FrameState.LOST;
    const dashed = !isKeyframe && state !== FrameState.TRACKED;
    if (isLost) color = LOST_COLOR;
    drawShape(context, { kind: "box", rect, color, width: isKeyframe ? 3 : 1.5, dashed });
    const text = [id, label, isLost ? "lost" : "", isKeyframe ? "◆" : ""].filter(String).join(" ");
    context.font = getFont(11);
    const tab = [x - 1, Math.max(y - 19, 0), context.measureText(text).width + 8, 15];
    drawShape(context, { kind: "box", rect: tab, color });
    drawShape(context, { text, at: [x + 3, tab[1] + 11], color: BACKGROUND_COLOR, size: 11 });
    if (!isSelected) return;
    for (const at of [x, x + width].flatMap((left) => [[left, y], [left, y + height]])) {
      drawShape(context, { kind: "dot", at, color: "white", radius: 3.5 });
    }
  }
}
