// Plays the animations of display_list.py, using the functions of visualization/canvas.js.
// Scrubbing needs no kernel; only a dragged box is sent to Python.

const PLAY_INTERVAL_MS = 80;
const DRAG_COLOR = "#ff4fd8";

function unpackFiles(data) {
  const files = [];
  for (let offset = 0; offset < data.byteLength; ) {
    const length = data.getUint32(offset, true);
    files.push(new Uint8Array(data.buffer, data.byteOffset + offset + 4, length));
    offset += 4 + length;
  }
  return files;
}

function createBitmapCache(files) {
  const bitmaps = [];
  return (index) => (bitmaps[index] ??= createImageBitmap(new Blob([files[index]])));
}

function render({ model, el }) {
  el.innerHTML = `
    <div class="tgmcf-animation" style="max-width: 900px">
      <div style="display: flex; gap: 10px; align-items: center; margin: 4px 0">
        <button style="width: 60px">Play</button>
        <input type="range" min="0" aria-label="frame" style="flex: 1">
        <span style="width: 80px; color: var(--jp-widgets-color)"></span>
      </div>
      <canvas style="width: 100%; display: block; background: var(--jp-layout-color0, white)"></canvas>
    </div>`;
  const [button, slider, readout, canvas] = el.querySelectorAll("button, input, span, canvas");
  let animation, getImage, getVideoFrame, dragCorners, timer;
  let paintCount = 0;

  async function paint() {
    const paintId = ++paintCount;
    const frameIndex = slider.valueAsNumber;
    const shapes = animation.frames[frameIndex].flatMap((index) => animation.displayLists[index]);
    const getBitmap = ({ kind, frame, image }) =>
      kind === "video" ? getVideoFrame(frame) : kind === "image" ? getImage(image) : null;
    const bitmaps = await Promise.all(shapes.map(getBitmap));
    if (paintId !== paintCount) return;
    const context = resetCanvas(canvas, ...animation.size);
    const palette = document.body.dataset.jpThemeLight === "false" ? animation.darkColors : {};
    shapes.forEach((shape, index) => drawShape(context, shape, bitmaps[index], palette));
    if (dragCorners) {
      const rect = getRectFromCorners(...dragCorners);
      drawShape(context, { kind: "box", rect, color: DRAG_COLOR, width: 2 });
    }
    readout.textContent = `frame ${frameIndex}`;
    canvas.dataset.frame = frameIndex;
  }

  function loadVideo() {
    getVideoFrame = createBitmapCache(unpackFiles(model.get("video")));
  }

  function loadAnimation() {
    const [text, ...files] = unpackFiles(model.get("animation"));
    animation = JSON.parse(new TextDecoder().decode(text));
    getImage = createBitmapCache(files);
    slider.max = animation.frames.length - 1;
    slider.parentNode.style.display = animation.frames.length > 1 ? "flex" : "none";
  }

  function setPlaying(isPlaying) {
    clearInterval(timer);
    button.textContent = isPlaying ? "Pause" : "Play";
    timer = isPlaying && setInterval(showNextFrame, PLAY_INTERVAL_MS);
  }

  function showNextFrame() {
    slider.value = (slider.valueAsNumber + 1) % animation.frames.length;
    paint();
  }

  function enableDrawing() {
    const getPosition = (event) => getPointerPosition(event, canvas, animation.size[0]);
    canvas.style.cursor = "crosshair";
    canvas.style.touchAction = "none";
    canvas.onpointerdown = (event) => {
      const position = getPosition(event);
      const clamped = clampPoint(position, animation.videoRect);
      if (event.button !== 0 || position.some((value, axis) => value !== clamped[axis])) return;
      setPlaying(false);
      // A box belongs to the first frame, so on any other a press only rewinds.
      if (slider.valueAsNumber === 0) dragCorners = [position, position];
      slider.value = 0;
      canvas.setPointerCapture(event.pointerId);
      paint();
    };
    canvas.onpointermove = (event) => {
      if (!dragCorners) return;
      dragCorners[1] = clampPoint(getPosition(event), animation.videoRect);
      paint();
    };
    canvas.onpointerup = () => {
      if (!dragCorners) return;
      const [x, y, w, h] = getRectFromCorners(...dragCorners);
      const [left, top, width, height] = animation.videoRect;
      dragCorners = null;
      if (Math.min(w, h) >= MIN_DRAG_PIXELS) {
        model.send({ box: [(x - left) / width, (y - top) / height, w / width, h / height] });
      }
      paint();
    };
  }

  loadVideo();
  loadAnimation();
  slider.value = model.get("initial_frame");
  if (model.get("drawable")) enableDrawing();
  slider.oninput = paint;
  button.onclick = () => setPlaying(!timer);
  model.on("change:video", loadVideo);
  model.on("change:animation", () => (loadAnimation(), paint()));
  const themeObserver = new MutationObserver(paint);
  themeObserver.observe(document.body, { attributeFilter: ["data-jp-theme-light"] });
  paint();
  return () => (setPlaying(false), themeObserver.disconnect());
}

export default { render };
