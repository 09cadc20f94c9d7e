// The annotator's controls. It exchanges requests with session.py, one at a time and in order.

const POLL_INTERVAL_MS = 100;
const PLAY_INTERVAL_MS = 40;
const ZOOM_FACTOR = 1.5;
const LARGE_STEP = 10;

// name: [button text, keys, description]
const COMMANDS = {
  togglePlaying: ["Play", [" "], "Play or pause (Space)"],
  stepBack: ["‹", ["ArrowLeft"], "Previous frame (←; with Shift, 10 frames)"],
  stepForward: ["›", ["ArrowRight"], "Next frame (→; with Shift, 10 frames)"],
  seekPreviousKeyframe: ["‹◆", ["["], "Previous keyframe ([)"],
  seekNextKeyframe: ["◆›", ["]"], "Next keyframe (])"],
  seekNextReview: ["Review", ["r"], "Next interval to review, the most severe first (R)"],
  zoomIn: ["+", ["+", "="], "Zoom in (+ or the wheel). Pan with Shift and drag"],
  zoomOut: ["−", ["-"], "Zoom out (−; 0 shows the whole frame)"],
  undo: ["Undo", ["z"], "Undo (Z)"],
  redo: ["Redo", ["y"], "Redo (Y)"],
  addTarget: ["New target", ["n"], "The next drag adds a target (N)"],
  confirmBox: ["Keyframe", ["k"], "Make the tracked box a keyframe (K)"],
  setAbsentBefore: ["Enters here", ["e"], "The target is absent before this frame (E)"],
  setAbsent: ["Absent", ["a"], "The target is absent from here to its next keyframe (A)"],
  deleteKeyframe: ["Delete keyframe", ["Delete", "Backspace"], "Delete this keyframe (Delete)"],
  deleteTarget: ["Delete target", [], "Delete all keyframes of the target"],
  resetZoom: [null, ["0"]],
  seekStart: [null, ["Home"]],
  seekEnd: [null, ["End"]],
  selectPrevious: [null, ["ArrowUp"]],
  selectNext: [null, ["ArrowDown"]],
  cancelDrag: [null, ["Escape"]],
};

class Annotator {
  // sendRequest(request) resolves to [response, jpegBytes].
  constructor(parent, sendRequest) {
    Object.assign(this, { sendRequest, index: 0, selectedId: null, edits: [], error: "" });
    this.reviewed = new Set();
    this.root = document.createElement("div");
    this.root.className = "tgmcf-annotator";
    this.root.tabIndex = 0;
    this.root.dataset.lmSuppressShortcuts = "true"; // Keeps JupyterLab's shortcuts away.
    this.root.innerHTML = `
      <div class="toolbar">
        <input type="number" min="0" aria-label="frame">
        <input type="text" aria-label="label" placeholder="label" maxlength="100">
      </div>
      <div class="viewer"><canvas aria-label="video"></canvas></div>
      <div class="timeline"><canvas aria-label="timeline"></canvas></div>
      <div class="footer"><span role="status"></span><progress hidden></progress><span></span></div>`;
    parent.append(this.root);
    [this.frameInput, this.labelInput] = this.root.querySelectorAll("input");
    [this.status, this.progress, this.detail] = this.root.querySelectorAll(".footer > *");
    const [viewerCanvas, timelineCanvas] = this.root.querySelectorAll("canvas");
    this.viewer = new Viewer(viewerCanvas, {
      onBox: (box, index) => this.submitEdit("setBox", { box, index }),
      onSelect: (id) => this.selectTarget(id),
      onDragStart: () => (this.setPlaying(false), this.root.focus({ preventScroll: true })),
    });
    this.timelineView = new Timeline(timelineCanvas, (index, id) => {
      if (id !== undefined) this.selectTarget(id);
      this.seek(index);
    });
    this.createButtons();
    this.bindEvents(viewerCanvas);
    this.synchronize();
  }

  createButtons() {
    this.buttons = {};
    let anchor = this.frameInput;
    for (const [name, [text, , description]] of Object.entries(COMMANDS)) {
      if (!text) continue;
      const button = (this.buttons[name] = document.createElement("button"));
      Object.assign(button, { textContent: text, title: description });
      button.onclick = (event) => {
        this.root.focus({ preventScroll: true });
        this.runCommand(name, event);
      };
      anchor.after(button);
      anchor = name === "addTarget" ? this.labelInput : button;
    }
  }

  bindEvents(viewerCanvas) {
    this.root.onkeydown = (event) => this.handleKey(event);
    this.frameInput.onchange = () => this.seek(Math.round(this.frameInput.valueAsNumber) || 0);
    // The selection may have changed by the time the field loses the focus.
    this.labelInput.oninput = () => (this.labeledId = this.selectedId);
    this.labelInput.onchange = () =>
      this.submitEdit("setLabel", { label: this.labelInput.value, target: this.labeledId });
    const zoomWithWheel = (event) => {
      if (!this.root.contains(document.activeElement)) return; // Let a notebook scroll.
      event.preventDefault();
      const factor = ZOOM_FACTOR ** clamp(-event.deltaY / 200, -1, 1);
      this.viewer.zoomBy(factor, getPointerPosition(event, viewerCanvas));
    };
    viewerCanvas.addEventListener("wheel", zoomWithWheel, { passive: false });
    this.resizeObserver = new ResizeObserver(() => this.paint());
    this.resizeObserver.observe(viewerCanvas);
  }

  handleKey(event) {
    if (event.target instanceof HTMLInputElement) {
      if (event.key === "Enter") this.root.focus({ preventScroll: true });
      return;
    }
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    let name = Object.keys(COMMANDS).find((name) => COMMANDS[name][1].includes(key));
    if (name === "undo" && event.shiftKey) name = "redo";
    // AltGr, which some layouts need for brackets, sets both ctrlKey and altKey.
    const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey);
    if (!name || (isShortcut && !["undo", "redo"].includes(name))) return;
    event.preventDefault();
    event.stopPropagation();
    this.runCommand(name, event);
  }

  runCommand(name, event) {
    if (!this.view) return;
    const step = event.shiftKey ? LARGE_STEP : 1;
    const lane = this.timeline.lanes.find(({ id }) => id === this.selectedId);
    const keyframes = lane?.keyframes ?? [];
    const actions = {
      togglePlaying: () => this.setPlaying(!this.playTimer),
      stepBack: () => this.seek(this.index - step),
      stepForward: () => this.seek(this.index + step),
      seekPreviousKeyframe: () => this.seek(keyframes.findLast((index) => index < this.index)),
      seekNextKeyframe: () => this.seek(keyframes.find((index) => index > this.index)),
      seekNextReview: () => this.seekNextReview(),
      seekStart: () => this.seek(0),
      seekEnd: () => this.seek(Infinity),
      zoomIn: () => this.viewer.zoomBy(ZOOM_FACTOR),
      zoomOut: () => this.viewer.zoomBy(1 / ZOOM_FACTOR),
      resetZoom: () => this.viewer.zoomBy(0),
      addTarget: () => this.selectTarget(null),
      selectPrevious: () => this.cycleSelection(-1),
      selectNext: () => this.cycleSelection(1),
      cancelDrag: () => this.viewer.cancelDrag(),
    };
    if (name !== "togglePlaying") this.setPlaying(false);
    (actions[name] ?? (() => this.submitEdit(name)))();
  }

  seek(index = this.index) {
    if (!this.view) return;
    this.index = clamp(index, 0, this.view.frameCount - 1);
    this.paintTimeline();
    this.synchronize();
  }

  // Visits each interval once, in the order of severity, and then starts again.
  seekNextReview() {
    const getKey = ({ target, first, last }) => `${target}:${first}:${last}`;
    const { review } = this.timeline;
    if (review.every((interval) => this.reviewed.has(getKey(interval)))) this.reviewed.clear();
    const interval = review.find((interval) => !this.reviewed.has(getKey(interval)));
    if (!interval) return;
    this.reviewed.add(getKey(interval));
    this.selectTarget(interval.target);
    this.seek((interval.first + interval.last) >> 1);
  }

  selectTarget(id) {
    this.selectedId = id;
    this.paint();
  }

  cycleSelection(step) {
    const ids = this.view.targets.map(({ id }) => id);
    this.selectTarget(ids.at((ids.indexOf(this.selectedId) + step) % ids.length) ?? null);
  }

  setPlaying(isPlaying) {
    clearInterval(this.playTimer);
    const showNextFrame = () => {
      if (this.index === this.view.frameCount - 1) this.setPlaying(false);
      else if (this.index === this.view.index) this.seek(this.index + 1);
    };
    this.playTimer = isPlaying ? setInterval(showNextFrame, PLAY_INTERVAL_MS) : null;
    this.buttons.togglePlaying.textContent = isPlaying ? "Pause" : "Play";
  }

  submitEdit(action, fields = {}) {
    this.edits.push({ action, target: this.selectedId, index: this.index, ...fields });
    this.error = "";
    this.synchronize();
  }

  // Sends the queued edits, and loads the requested frame. Frames passed meanwhile are skipped.
  async synchronize() {
    if (this.isBusy || this.isClosed) return;
    clearTimeout(this.pollTimer);
    this.isBusy = true;
    this.root.ariaBusy = "true";
    try {
      do await this.exchangeRequest();
      while (this.edits.length || this.index !== this.view.index);
      if (this.view.remainingCount && !this.view.trackingError) {
        this.pollTimer = setTimeout(() => this.synchronize(), POLL_INTERVAL_MS);
      } else {
        this.root.ariaBusy = "false";
      }
    } catch (error) {
      Object.assign(this, { error: error.message, edits: [], index: this.view?.index ?? 0 });
      this.setPlaying(false);
      this.paint();
    }
    this.isBusy = false;
  }

  async exchangeRequest() {
    const { index, selectedId } = this;
    const edit = this.edits.shift();
    const needsImage = index !== this.view?.index;
    const request = { index, edit, needsImage, version: this.view?.version };
    const [response, jpeg] = await this.sendRequest(request);
    if (!response.targets) throw new Error(response.error);
    if (needsImage) {
      const bitmap = await createImageBitmap(new Blob([jpeg]));
      this.bitmap?.close();
      this.bitmap = bitmap;
    }
    if (!this.view) this.selectedId = response.targets[0]?.id ?? null;
    if ("selected" in response && this.selectedId === selectedId && edit.action !== "setLabel") {
      this.selectedId = response.selected;
      // Edits that were queued before a new target had its id refer to that target.
      for (const queued of this.edits) queued.target ??= selectedId ?? response.selected;
    }
    if (!response.targets.some(({ id }) => id === this.selectedId)) this.selectedId = null;
    if (needsImage) this.error = "";
    this.error = response.error ?? this.error;
    this.index = response.editedIndex ?? this.index;
    this.timeline = response.timeline ?? this.timeline;
    this.view = response;
    this.paint();
  }

  paint() {
    const error = this.error || this.view?.trackingError;
    this.status.className = error ? "error" : "";
    this.status.textContent = error || (this.view ? this.getStatusText() : "");
    if (!this.view) return;
    const { view, buttons, timeline } = this;
    const selected = view.targets.find(({ id }) => id === this.selectedId);
    this.viewer.show(view, this.bitmap, this.selectedId);
    this.paintTimeline();
    if (document.activeElement !== this.labelInput) this.labelInput.value = selected?.label ?? "";
    this.labelInput.disabled = buttons.setAbsent.disabled = !selected;
    buttons.deleteTarget.disabled = !selected;
    buttons.confirmBox.disabled = buttons.setAbsentBefore.disabled = !selected?.box;
    buttons.deleteKeyframe.disabled = !selected?.isKeyframe;
    buttons.undo.disabled = !view.canUndo;
    buttons.redo.disabled = !view.canRedo;
    buttons.seekNextReview.disabled = !timeline.review.length;
    buttons.seekNextReview.textContent = `Review (${timeline.review.length})`;
    buttons.addTarget.ariaPressed = String(!selected);
    const totalCount = view.completedCount + view.remainingCount;
    Object.assign(this.progress, { hidden: !view.remainingCount, max: totalCount || 1 });
    this.progress.value = view.completedCount;
    const fileName = view.path.split(/[\\/]/).at(-1);
    this.detail.title = view.path;
    this.detail.textContent = view.remainingCount
      ? `Tracking: ${view.remainingCount} frames left`
      : `Keyframes: ${fileName}`;
  }

  paintTimeline() {
    this.timelineView.show(this.view, this.timeline, this.index, this.selectedId);
    if (document.activeElement !== this.frameInput) this.frameInput.value = this.index;
  }

  getStatusText() {
    const { index, seconds, targets } = this.view;
    const selected = targets.find(({ id }) => id === this.selectedId);
    const time = seconds === null ? "" : ` (${seconds.toFixed(2)} s)`;
    const position = `Frame ${index}${time}`;
    if (!selected) return `${position}. Drag a box around a new target.`;
    const interval = this.timeline.review.find(
      ({ target, first, last }) => target === selected.id && first <= index && index <= last,
    );
    if (interval && !selected.isKeyframe) return `${position}. Review ${interval.description}.`;
    const descriptions = {
      [FrameState.NONE]: "has not started. Drag a box to add a keyframe",
      [FrameState.PENDING]: "is being tracked",
      [FrameState.ABSENT]: "is absent. Drag a box where it returns",
      [FrameState.LOST]: "is lost",
      [FrameState.TRACKED]: `has confidence ${selected.confidence.toFixed(2)}`,
    };
    const description =
      selected.isKeyframe && selected.box ? "has a keyframe" : descriptions[selected.state];
    return `${position}. Target ${selected.id} ${description}.`;
  }

  close() {
    this.isClosed = true;
    this.setPlaying(false);
    this.resizeObserver.disconnect();
  }
}

// The anywidget entry point. All views of a widget receive every response.
function render({ model, el }) {
  const resolvers = new Map();
  const receiveResponse = (response, buffers) => {
    resolvers.get(response.requestId)?.([response, buffers[0]]);
    resolvers.delete(response.requestId);
  };
  model.on("msg:custom", receiveResponse);
  const sendRequest = (request) =>
    new Promise((resolve) => {
      const requestId = Math.random().toString(36);
      resolvers.set(requestId, resolve);
      model.send({ ...request, requestId });
    });
  const annotator = new Annotator(el, sendRequest);
  return () => (annotator.close(), model.off("msg:custom", receiveResponse));
}

export default { render };
