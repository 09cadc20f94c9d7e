// Canvas functions that the lessons and the annotator share. browser.py prepends them to both.

const MIN_DRAG_PIXELS = 4;

// Clears the canvas, and returns a context with a coordinate system of this size.
function resetCanvas(canvas, width, height) {
  const density = window.devicePixelRatio;
  [canvas.width, canvas.height] = [width * density, height * density];
  const context = canvas.getContext("2d");
  context.scale(density, density);
  return context;
}

// Draws a bitmap, or a shape of kind "box", "line", "dot" or "text". A box of width 0 is filled.
function drawShape(context, shape, bitmap, palette = {}) {
  context.strokeStyle = context.fillStyle = palette[shape.color] ?? shape.color ?? "black";
  context.lineWidth = shape.width || 1;
  context.setLineDash(shape.dashed ? [5, 3] : []);
  context.beginPath();
  if (bitmap) {
    context.imageSmoothingEnabled = !shape.crisp;
    context.drawImage(bitmap, ...shape.rect);
  } else if (shape.kind === "box") {
    context.rect(...shape.rect);
    shape.width ? context.stroke() : context.fill();
  } else if (shape.kind === "line") {
    shape.points.forEach((point) => context.lineTo(...point));
    context.stroke();
  } else if (shape.kind === "dot") {
    context.arc(...shape.at, shape.radius, 0, 2 * Math.PI);
    context.fill();
  } else {
    context.font = getFont(shape.size);
    context.textAlign = shape.align ?? "left";
    context.fillText(shape.text, ...shape.at);
  }
}

function getFont(size) {
  return `${size}px "DejaVu Sans", Verdana, sans-serif`;
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function clampPoint([x, y], [left, top, width, height]) {
  return [clamp(x, left, left + width), clamp(y, top, top + height)];
}

// Returns the pointer's position in a coordinate system in which the canvas is `width` wide.
function getPointerPosition(event, canvas, width = canvas.clientWidth) {
  const bounds = canvas.getBoundingClientRect();
  const scale = width / bounds.width;
  return [(event.clientX - bounds.left) * scale, (event.clientY - bounds.top) * scale];
}

function getRectFromCorners([x0, y0], [x1, y1]) {
  return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
}
