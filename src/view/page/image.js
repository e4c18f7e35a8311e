// The image: zoom, pan, contrast, values and a line profile.
/* exported Picture, showLength */
"use strict";

function showNumber(value, digits) {
  return String(Number(value.toPrecision(digits)));
}

function showLength(metres) {
  const units = [[1, "m"], [1e-3, "mm"], [1e-6, "µm"], [1e-9, "nm"]];
  const [size, name] = units.find(([least]) => Math.abs(metres) >= 0.9995 * least || !metres) || [1e-12, "pm"];
  return `${showNumber(metres / size, 4)} ${name}`;
}

// Leaves out the extreme 0.2 % at each end, not counting an even background.
function chooseRange(pixels) {
  const step = Math.ceil(pixels.length / 50000) | 1;
  let values = Float32Array.from({length: pixels.length / step}, (_, i) => pixels[i * step]);
  values = values.filter(Number.isFinite).sort();
  const middle = values[values.length >> 1] || 0, near = (values[values.length - 1] - values[0]) / 500;
  const others = values.filter(value => Math.abs(value - middle) > near);
  if (others.length && others.length < values.length / 2) values = others;
  const clipped = Math.floor(0.002 * values.length), least = Math.abs(middle) * 5e-5 || 1e-30;
  return [Math.min(values[clipped], middle - least), Math.max(values[values.length - 1 - clipped], middle + least)];
}

function fitCanvas(canvas) {
  canvas.width = Math.max(Math.round(canvas.clientWidth * devicePixelRatio), 1);
  canvas.height = Math.max(Math.round(canvas.clientHeight * devicePixelRatio), 1);
  return canvas.getContext("2d");
}

class Picture {
  constructor() {
    for (const id of ["image", "profile", "black", "white", "auto", "value", "scale", "bar", "length"])
      this[id] = document.getElementById(id);
    this.view = null; // the pixel at the canvas's middle, and the zoom; null while the whole image is fitted
    this.image.onwheel = event => this.zoom(event);
    this.image.onpointerdown = event => this.grab(event);
    this.image.onpointermove = event => this.move(event);
    this.image.onpointerup = this.image.onpointercancel = () => { this.held = null; };
    this.image.ondblclick = document.getElementById("fit").onclick = () => { this.view = null; this.draw(); };
    this.black.oninput = this.white.oninput = () => { this.auto.checked = false; this.draw(); };
    this.auto.onchange = () => { this.setContrast(); this.draw(); };
    this.scale.hidden = true;
    new ResizeObserver(() => this.draw()).observe(this.image);
  }

  // `about` has width, height, unit, pixel_size, and the magnification since the sample.
  show(pixels, about) {
    if (!this.about || about.width !== this.about.width || about.height !== this.about.height) {
      const y = Math.floor(about.height / 2) + 0.5;
      this.view = null;
      this.line = [[0.5, y], [about.width - 0.5, y]];
    }
    this.pixels = pixels;
    this.about = about;
    this.setContrast();
    this.draw();
  }

  setContrast() {
    if (!this.auto.checked || !this.pixels) return;
    const [black, white] = chooseRange(this.pixels);
    const digits = 3 + Math.max(Math.ceil(Math.log10(Math.abs(white) / (white - black))), 0) || 3;
    this.black.value = showNumber(black, digits);
    this.white.value = showNumber(white, digits);
  }

  // With the CSS pixels to a pixel along each axis, which differ where pixels are oblong.
  currentView() {
    const {width, height, pixel_size: size} = this.about, aspect = size[1] / size[0] || 1;
    const fitted = Math.min(this.image.clientWidth / width, this.image.clientHeight / (height * aspect));
    const view = this.view || {x: width / 2, y: height / 2, zoom: fitted};
    return {...view, fitted, zoomY: view.zoom * aspect};
  }

  pixelAt(event) {
    const view = this.currentView(), box = this.image.getBoundingClientRect();
    return [view.x + (event.clientX - box.left - box.width / 2) / view.zoom,
      view.y + (event.clientY - box.top - box.height / 2) / view.zoomY];
  }

  valueAt(x, y) {
    const {width, height} = this.about;
    return x >= 0 && y >= 0 && x < width && y < height ? this.pixels[Math.floor(y) * width + Math.floor(x)] : NaN;
  }

  zoom(event) {
    event.preventDefault();
    if (!this.pixels) return;
    const view = this.currentView(), [x, y] = this.pixelAt(event);
    const wanted = view.zoom * Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002));
    const zoom = Math.min(Math.max(wanted, view.fitted / 2), Math.max(view.fitted, 64));
    this.view = {x: x + (view.x - x) * view.zoom / zoom, y: y + (view.y - y) * view.zoom / zoom, zoom};
    this.draw();
  }

  grab(event) {
    if (!this.pixels) return;
    this.image.setPointerCapture(event.pointerId);
    this.held = {pixel: this.pixelAt(event), drawsLine: event.shiftKey};
  }

  move(event) {
    if (!this.pixels) return;
    const [x, y] = this.pixelAt(event), value = this.valueAt(x, y), {width, height, pixel_size: size, unit} = this.about;
    if (this.held && this.held.drawsLine) {
      this.line = [this.held.pixel, [x, y]];
    } else if (this.held) {
      const view = this.currentView();
      this.view = {x: view.x + this.held.pixel[0] - x, y: view.y + this.held.pixel[1] - y, zoom: view.zoom};
    } else if (!Number.isNaN(value)) {
      const column = Math.floor(x), row = Math.floor(y);
      const lengths = [(column + 0.5 - width / 2) * size[0], (row + 0.5 - height / 2) * size[1]];
      const place = size[0] ? `, at ${lengths.map(showLength).join(", ")}` : "";
      this.value.textContent = `${showNumber(value, 7)} ${unit} in column ${column}, row ${row}${place}`;
    }
    if (this.held) this.draw();
  }

  draw() {
    if (!this.pixels) return;
    const view = this.currentView(), context = fitCanvas(this.image);
    this.drawPixels(context, view);
    context.scale(devicePixelRatio, devicePixelRatio);
    for (const [x, y] of this.line)
      context.lineTo(this.image.clientWidth / 2 + (x - view.x) * view.zoom, this.image.clientHeight / 2 + (y - view.y) * view.zoomY);
    context.strokeStyle = "#e69f00";
    context.stroke();
    this.drawScale(view);
    this.drawProfile();
  }

  // Each pixel of the screen is the mean of up to 4 x 4 under it, so that fine fringes make no moire.
  drawPixels(context, view) {
    const {width, height} = this.image, screen = context.createImageData(width, height);
    const cover = (count, centre, zoom, limit) => {
      const size = 1 / (zoom * devicePixelRatio), taps = Math.min(Math.ceil(size - 0.01) || 1, 4);
      const under = Int32Array.from({length: count * taps}, (_, i) => Math.floor(centre + ((i + 0.5) / taps - count / 2) * size));
      return [under.map(i => i < limit ? i : -1), taps];
    };
    const [columns, across] = cover(width, view.x, view.zoom, this.about.width);
    const [rows, down] = cover(height, view.y, view.zoomY, this.about.height);
    const black = Number(this.black.value), gain = 255 / (Number(this.white.value) - black);
    const pixels = this.pixels, stride = this.about.width, out = screen.data;
    for (let y = 0, at = 0; y < height; y++)
      for (let x = 0; x < width; x++, at += 4) {
        let sum = 0, count = 0;
        for (let j = y * down; j < (y + 1) * down; j++)
          for (let i = x * across; rows[j] >= 0 && i < (x + 1) * across; i++)
            if (columns[i] >= 0) {
              sum += pixels[rows[j] * stride + columns[i]];
              count++;
            }
        if (!count) continue;
        out[at] = out[at + 1] = out[at + 2] = (sum / count - black) * gain;
        out[at + 3] = 255;
      }
    context.putImageData(screen, 0, 0);
  }

  drawScale(view) {
    const {pixel_size: size, magnification} = this.about, metres = size[0] / (magnification || 1) / view.zoom;
    this.scale.hidden = !(metres > 0);
    const decade = 10 ** Math.floor(Math.log10(140 * metres));
    const length = decade * ([5, 2].find(factor => factor * decade <= 140 * metres) || 1);
    const plane = !magnification ? " on the detector" : magnification > 1.005 ? " at the sample" : "";
    this.bar.style.width = `${length / metres}px`;
    this.length.textContent = showLength(length) + plane;
  }

  drawProfile() {
    const [[x0, y0], [x1, y1]] = this.line, size = this.about.pixel_size;
    const steps = Math.max(Math.ceil(Math.min(Math.max(Math.abs(x1 - x0), Math.abs(y1 - y0)), 50000)), 1);
    const values = Array.from({length: steps + 1}, (_, i) => this.valueAt(x0 + (x1 - x0) * i / steps, y0 + (y1 - y0) * i / steps));
    const known = values.filter(Number.isFinite), low = Math.min(...known), high = Math.max(...known);
    const context = fitCanvas(this.profile), left = 64, top = 8;
    const right = this.profile.clientWidth - 1, bottom = this.profile.clientHeight - 20;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.strokeStyle = "#ccc";
    context.strokeRect(left, top, right - left, bottom - top);
    if (!known.length) return;
    values.forEach((value, i) =>
      context.lineTo(left + (right - left) * i / steps, bottom - (bottom - top) * (value - low) / (high - low || 1)));
    context.strokeStyle = "#0072b2";
    context.stroke();
    context.font = "11px sans-serif";
    context.fillText("0", left, bottom + 14);
    context.textAlign = "right";
    context.fillText(showNumber(high, 5), left - 5, top + 6);
    context.fillText(showNumber(low, 5), left - 5, bottom);
    const length = Math.hypot((x1 - x0) * size[0], (y1 - y0) * size[1]);
    context.fillText(length ? `${showLength(length)} on the detector` : `${steps} pixels`, right, bottom + 14);
  }
}
